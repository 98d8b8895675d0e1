//! The handle through which the master and the job books reach the run's observers.

use std::cell::RefCell;
use std::rc::Rc;

use super::{Detail, HoldChange, Observer, Offer, Record};
use crate::engine::Time;

#[derive(Clone)]
pub struct Sink {
    observer: Rc<RefCell<dyn Observer>>,
    wants_detail: bool,
}

impl Sink {
    pub fn new(observer: Rc<RefCell<dyn Observer>>) -> Self {
        let wants_detail = observer.borrow().wants_detail();
        Self { observer, wants_detail }
    }

    #[inline]
    pub fn wants_detail(&self) -> bool {
        self.wants_detail
    }

    pub fn emit(&self, now: Time, record: Record<'_>) {
        self.observer.borrow_mut().observe(now, &record);
    }

    /// Emits a record for each of these offers, which are made to one framework in one role.
    pub fn emit_offers(&self, now: Time, change: HoldChange, offers: &[Offer]) {
        self.observer.borrow_mut().observe_offers(now, change, offers);
    }

    /// Emits a record that only an observer of detail wants.
    #[inline]
    pub fn emit_if_wanted(&self, now: Time, record: Record<'_>) {
        if self.wants_detail {
            self.emit(now, record);
        }
    }

    /// Builds and emits a step of the protocol, if an observer wants it.
    #[inline]
    pub fn detail<'a>(&self, now: Time, build: impl FnOnce() -> Detail<'a>) {
        if self.wants_detail() {
            self.emit(now, Record::Detail(build()));
        }
    }
}
