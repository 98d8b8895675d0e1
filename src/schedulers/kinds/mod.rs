//! The shipped schedulers. Each uses the public trait and view alone.

mod batch;
mod fair_share;
pub mod kubernetes;
mod omega;

use super::SchedulerKind;

pub fn builtin_schedulers() -> Vec<SchedulerKind> {
    vec![
        SchedulerKind::builtin("central", omega::Omega::central),
        SchedulerKind::builtin("shared-state", omega::Omega::shared_state),
        SchedulerKind::builtin("kubernetes", kubernetes::Kubernetes::new),
        SchedulerKind::builtin("batch", batch::Batch::new),
        SchedulerKind::builtin("fair-share", fair_share::FairShare::new),
    ]
}
