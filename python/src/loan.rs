//! Lending borrowed values to Python for the length of one callback.
//!
//! Python never holds a reference. Its objects hold the number of a loan, and the reference sits
//! in a scoped thread-local beside that number, so an object that is kept finds nothing.

use std::sync::atomic::{AtomicU64, Ordering};

use offersim::framework::Context;
use offersim::policy::{Contender, Round};
use offersim::scheduler::Cluster;
use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;
use scoped_tls_hkt::scoped_thread_local;

scoped_thread_local!(static ROUND: for<'a> (Loan, &'a Round<'a>));
scoped_thread_local!(static CONTENDER: for<'a> (Loan, Contender<'a>));

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Loan(u64);

impl Loan {
    fn new() -> Self {
        static COUNT: AtomicU64 = AtomicU64::new(0);
        Self(COUNT.fetch_add(1, Ordering::Relaxed))
    }

    pub fn of_round<T>(round: &Round<'_>, call: impl FnOnce(Self) -> T) -> T {
        let loan = Self::new();
        ROUND.set((loan, round), || call(loan))
    }

    pub fn of_contender<T>(contender: Contender<'_>, call: impl FnOnce(Self) -> T) -> T {
        let loan = Self::new();
        CONTENDER.set((loan, contender), || call(loan))
    }

    pub fn round<T>(self, read: impl FnOnce(&Round<'_>) -> T) -> PyResult<T> {
        let lent = || ROUND.with(|(loan, round)| (loan == self).then(|| read(round)));
        ROUND.is_set().then(lent).flatten().ok_or_else(expired)
    }

    pub fn contender<T>(self, read: impl FnOnce(Contender<'_>) -> T) -> PyResult<T> {
        let lent = || CONTENDER.with(|(loan, contender)| (loan == self).then(|| read(contender)));
        CONTENDER.is_set().then(lent).flatten().ok_or_else(expired)
    }
}

/// Defines the loan of a view that most callbacks may act on, and some may only read.
macro_rules! loan_of_view {
    ($module:ident, $name:ident, $view:ident, $read_only:literal) => {
        pub use $module::$name;

        mod $module {
            use super::*;

            scoped_thread_local!(static READABLE: for<'a> (Loan, &'a $view<'a>));
            scoped_thread_local!(static mut WRITABLE: for<'a> &'a mut (dyn Lender + 'a));

            /// Hides a view's own lifetime, which a mutable reference cannot shorten.
            trait Lender {
                fn lend(&mut self, loan: Loan, borrower: &mut dyn FnMut(&mut $view<'_>));
            }

            impl Lender for (Loan, &mut $view<'_>) {
                fn lend(&mut self, loan: Loan, borrower: &mut dyn FnMut(&mut $view<'_>)) {
                    if loan == self.0 {
                        borrower(self.1);
                    }
                }
            }

            #[derive(Clone, Copy)]
            pub struct $name(Loan);

            impl $name {
                pub fn of_readable<T>(view: &$view<'_>, call: impl FnOnce(Self) -> T) -> T {
                    let loan = Loan::new();
                    READABLE.set((loan, view), || call(Self(loan)))
                }

                pub fn of_writable<T>(view: &mut $view<'_>, call: impl FnOnce(Self) -> T) -> T {
                    let loan = Loan::new();
                    WRITABLE.set(&mut (loan, view), || call(Self(loan)))
                }

                pub fn read<T>(self, read: impl FnOnce(&$view<'_>) -> T) -> PyResult<T> {
                    match self.is_readable_only() {
                        true => Ok(READABLE.with(|(_, view)| read(view))),
                        false => self.write(|view| read(view)),
                    }
                }

                pub fn write<T>(self, write: impl FnOnce(&mut $view<'_>) -> T) -> PyResult<T> {
                    let (mut write, mut result) = (Some(write), None);
                    if WRITABLE.is_set() {
                        let borrower = &mut |view: &mut $view<'_>| {
                            result = write.take().map(|write| write(view));
                        };
                        WRITABLE.with(|lender| lender.lend(self.0, borrower));
                    }
                    result.ok_or_else(|| match self.is_readable_only() {
                        true => PyRuntimeError::new_err($read_only),
                        false => expired(),
                    })
                }

                fn is_readable_only(self) -> bool {
                    READABLE.is_set() && READABLE.with(|(loan, _)| loan == self.0)
                }
            }
        }
    };
}

loan_of_view!(
    context,
    ContextLoan,
    Context,
    "`wants_offers` and `counters` may only read the context, not act or draw"
);
loan_of_view!(
    cluster,
    ClusterLoan,
    Cluster,
    "`counters` may only read the cluster, not act or draw"
);

fn expired() -> PyErr {
    PyRuntimeError::new_err(
        "this object works only in the callback, and on the thread, that it was given to; \
         keep the values that you need instead",
    )
}
