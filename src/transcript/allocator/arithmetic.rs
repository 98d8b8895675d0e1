//! Recorded cases of parsing resources and computing with them.

use super::Stop;
use super::difference::{compare, differs};
use super::operation::{Operation, conversions};
use crate::resources::Resources;

pub(super) fn check(operation: &Operation) -> Result<(), Stop> {
    match operation {
        Operation::Parse { text, ok, result } => compare_outcome(
            &format!("the reading of `{text}`"),
            *ok,
            result,
            Resources::parse_as_mesos(text),
        ),
        Operation::Add { a, b, result } => compare("the sum", result, &(a + b).to_string()),
        Operation::Subtract { a, b, result } => {
            compare("the difference", result, &(a - b).to_string())
        }
        Operation::Contains { a, b, result } => {
            compare("whether `a` contains `b`", *result, a.contains(b))
        }
        Operation::Apply { a, operations, ok, result } => {
            compare_outcome("the result", *ok, result, a.apply_all(&conversions(operations)))
        }
        _ => Err(Stop::Invalid("an allocator's transcript must start with `init`".into())),
    }
}

fn compare_outcome(
    what: &str,
    ok: bool,
    result: &Option<String>,
    ours: Result<Resources, String>,
) -> Result<(), Stop> {
    match (ok, result, ours) {
        (true, Some(result), Ok(ours)) => compare(what, result, &ours.to_string()),
        (true, Some(result), Err(fault)) => Err(differs(what, result, format!("refused: {fault}"))),
        (true, None, _) => {
            Err(Stop::Invalid("missing field `result`, which goes with `ok`".into()))
        }
        (false, _, Ok(ours)) => Err(differs(what, "refused", ours)),
        (false, _, Err(_)) => Ok(()),
    }
}
