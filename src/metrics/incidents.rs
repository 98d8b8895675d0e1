//! Enters the records that are rare beside those of holds and tasks.

use serde_json::json;

use super::histogram::Sample;
use super::ledger::Incident;
use super::observer::Metrics;
use crate::engine::{Duration, Time};
use crate::record::{FrameworkId, Record};

impl Metrics {
    pub(super) fn enter_incident(&mut self, record: &Record<'_>) {
        let (now, ledger) = (self.now, &mut self.ledger);
        match *record {
            Record::AgentChanged { agent, total } => self.change_agent(agent, total),
            Record::WeightSet { role, weight } => self.fairness.set_weight(role, weight),
            Record::QuotaSet { role, guarantees, .. } => {
                let account = ledger.accounts.change(ledger.accounts.of_role(role));
                account.set_guarantee(now, self.splitter.names.amounts(guarantees));
            }
            Record::Preempted { cause, .. } => {
                ledger.count(Incident::Preemptions, 1);
                *ledger.preemption_causes.entry(cause).or_default() += 1;
            }
            Record::PreemptionSettled { used: true, .. } => {
                ledger.count(Incident::PreemptionsUsed, 1)
            }
            Record::PreemptionSettled { .. } => ledger.count(Incident::PreemptionsWasted, 1),
            Record::OwnerDelayed { framework, delay } => self.delay_owner(framework, delay),
            Record::SlackChanged { agent, total, lent, held_back } => {
                self.report_slack(agent, [total, lent, held_back])
            }
            Record::UsageChanged { agent, usage } => self.report_usage(agent, usage),
            Record::Operation { .. } => self.enter_operation(record),
            Record::AgentFailed { .. } => ledger.count(Incident::AgentFailures, 1),
            Record::FrameworkFailed { .. } => ledger.count(Incident::FrameworkFailures, 1),
            Record::Counter { framework, name, value, combine } => {
                let counters =
                    self.counters.entry(self.catalog.frameworks[framework.index()].group);
                let counter = counters.or_default().entry(name.to_owned());
                counter.or_default().insert(framework, (value, combine));
            }
            _ => {}
        }
    }

    fn delay_owner(&mut self, framework: FrameworkId, delay: Duration) {
        let group = self.catalog.frameworks[framework.index()].group;
        let sample = Sample { value: delay.as_micros(), count: 1, is_censored: false };
        let began = Time::from_micros(self.now.as_micros().saturating_sub(sample.value));
        for (index, _) in
            self.periods.iter().enumerate().filter(|(_, period)| period.contains(began))
        {
            self.owner_delays.entry((index, group)).or_default().record(sample);
        }
    }

    fn enter_operation(&mut self, record: &Record<'_>) {
        let Record::Operation { action, agent, role, status, offers_rescinded, attempt, message } =
            *record
        else {
            return;
        };
        let (now, ledger) = (self.now, &mut self.ledger);
        ledger.count(Incident::Calls, 1);
        ledger.count(Incident::Retries, (attempt > 1).into());
        ledger.count(Incident::OffersRescinded, offers_rescinded.into());
        ledger.count(answer(status), 1);
        self.operations.push(json!({
            "at": now.as_secs_f64(),
            "action": action,
            "agent": agent.map(|agent| &self.catalog.agents[agent.index()].name),
            "role": role.map(|role| &self.catalog.roles[role.index()].name),
            "status": status,
            "offers_rescinded": offers_rescinded,
            "attempt": attempt,
            "message": message,
        }));
    }
}

fn answer(status: u16) -> Incident {
    match status {
        ..400 => Incident::CallsAccepted,
        409 => Incident::CallsInConflict,
        _ => Incident::CallsInvalid,
    }
}
