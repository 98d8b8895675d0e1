//! The cpu-seconds that each tenant has used, decayed as Slurm decays them.

use crate::schedulers::{Duration, Time};

/// Slurm's own approximation of ln 2, so that the figures equal Slurm's.
const LN_2: f64 = 0.693;

/// Usage is entered once a period. Periods in which nothing happens are caught up with at once.
#[derive(Default)]
pub struct Usage {
    period: Duration,
    /// The factor by which usage decays in a second.
    decay: f64,
    /// The end of the last period that has been entered.
    entered_until: Time,
    accounts: Vec<Account>,
}

#[derive(Clone, Default)]
struct Account {
    usage: f64,
    /// The thousandths of cpus that run.
    running: i64,
    /// The weighted use in this period of tasks that have stopped, and of those that still run
    /// but began in it, less what a whole period would give the latter.
    correction: f64,
}

impl Usage {
    pub fn new(period: Duration, half_life: Duration) -> Self {
        let decay = if half_life.is_zero() { 1.0 } else { 1.0 - LN_2 / half_life.as_secs_f64() };
        Self { period, decay: decay.max(0.0), ..Self::default() }
    }

    pub fn entered_until(&self) -> Time {
        self.entered_until
    }

    pub fn next_entry(&self) -> Time {
        self.entered_until + self.period
    }

    /// A tenant's usage as of the last period's end.
    pub fn of(&self, tenant: usize) -> f64 {
        self.accounts.get(tenant).map_or(0.0, |account| account.usage)
    }

    /// What a thousandth of a cpu adds by running this long in a period.
    fn weight(&self, time: Duration) -> f64 {
        time.as_secs_f64() * libm::pow(self.decay, time.as_secs_f64()) / 1000.0
    }

    /// Enters the periods that have ended by now.
    pub fn catch_up(&mut self, now: Time) {
        let periods = (now - self.entered_until).as_micros() / self.period.as_micros();
        if periods == 0 {
            return;
        }
        self.entered_until = self.entered_until + self.period.times(periods);
        let (factor, whole) =
            (libm::pow(self.decay, self.period.as_secs_f64()), self.weight(self.period));
        let later = (periods - 1) as f64;
        let later_factor = libm::pow(factor, later);
        let later_sum = if factor < 1.0 { (1.0 - later_factor) / (1.0 - factor) } else { later };
        for account in &mut self.accounts {
            let steady = account.running as f64 * whole;
            let first = account.usage * factor + steady + std::mem::take(&mut account.correction);
            account.usage = first.max(0.0) * later_factor + steady * later_sum;
        }
    }

    pub fn note_start(&mut self, tenant: usize, milli_cpus: i64, now: Time) {
        self.catch_up(now);
        self.enter(tenant, milli_cpus, now);
    }

    pub fn note_stop(&mut self, tenant: usize, milli_cpus: i64, started: Time, now: Time) {
        self.catch_up(now);
        let since = started.max(self.entered_until);
        self.enter(tenant, -milli_cpus, since);
        self.accounts[tenant].correction += milli_cpus as f64 * self.weight(now - since);
    }

    /// Adds cpus that run from this time of the present period on.
    fn enter(&mut self, tenant: usize, milli_cpus: i64, since: Time) {
        if self.accounts.len() <= tenant {
            self.accounts.resize(tenant + 1, Account::default());
        }
        let missed = self.weight(self.period) - self.weight(self.next_entry() - since);
        let account = &mut self.accounts[tenant];
        account.running += milli_cpus;
        account.correction -= milli_cpus as f64 * missed;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at(seconds: u64) -> Time {
        Time::ZERO + Duration::from_secs(seconds)
    }

    /// From a run of Slurm 22.05 with these settings, whose jobs began 51 s before a calculation.
    #[test]
    fn usage_decays_as_in_a_real_slurm() {
        let recorded =
            [(2, [90, 183, 264, 334]), (1, [45, 91, 132, 167]), (8, [362, 733, 1056, 1337])];
        for (cpus, figures) in recorded {
            let fresh = || {
                let mut usage = Usage::new(Duration::from_secs(60), Duration::from_secs(300));
                usage.note_start(0, cpus * 1000, at(9));
                usage
            };
            let mut stepwise = fresh();
            for (minute, figure) in (1..).zip(figures) {
                for usage in [&mut stepwise, &mut fresh()] {
                    usage.catch_up(at(60 * minute));
                    assert_eq!(usage.of(0) as i64, figure);
                }
            }
        }
    }

    #[test]
    fn without_decay_usage_is_the_cpu_seconds_up_to_the_last_period() {
        let mut usage = Usage::new(Duration::from_secs(60), Duration::ZERO);
        usage.note_start(0, 2000, at(10));
        usage.note_start(0, 1000, at(70));
        usage.note_stop(0, 1000, at(70), at(100));
        usage.note_stop(0, 2000, at(10), at(250));
        assert!((usage.of(0) - (2.0 * 230.0 + 30.0)).abs() < 1e-9);
        usage.catch_up(at(1000));
        assert!((usage.of(0) - (2.0 * 240.0 + 30.0)).abs() < 1e-9);
    }
}
