//! Choosing the part of an offer that a task takes.

use schemars::JsonSchema;
use serde::Deserialize;

use super::collection::Question;
use super::entry::Item;
use super::{Resources, STANDARD, Scalar, Tenure, Traits, Value, reaches, standard_slot};

/// Whether tasks run on revocable resources.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Revocable {
    /// On firm resources alone.
    #[default]
    Never,
    /// On revocable resources for each name that the offer has as revocable, and at least one.
    Only,
    /// On firm resources where those suffice, and otherwise on revocable ones.
    Fallback,
    /// On revocable resources where those suffice, and otherwise on firm ones.
    Prefer,
}

impl Revocable {
    fn tenures(self, offered_as_revocable: bool) -> &'static [Tenure] {
        match self {
            _ if !offered_as_revocable => &[Tenure::Firm],
            Self::Never => &[Tenure::Firm],
            Self::Only => &[Tenure::Slack, Tenure::Revocable],
            Self::Fallback => &[Tenure::Firm, Tenure::Slack, Tenure::Revocable],
            Self::Prefer => &[Tenure::Slack, Tenure::Revocable, Tenure::Firm],
        }
    }
}

impl Resources {
    /// The part of this offer that a task with this request takes, if it fits.
    ///
    /// A plain scalar is drawn from reservations first and then from what is unreserved, never
    /// from a volume, and from one tenure. On a name that is offered as ranges or a set it takes
    /// that many members, lowest first, as in `ports:2`. Plain ranges and sets may lie in a
    /// reservation too. Every other entry must be there as it is written.
    #[inline]
    pub fn find(&self, request: &Self, revocable: Revocable) -> Option<Self> {
        if self.is_plain() && request.is_plain() {
            let fits = reaches(self.inline, request.inline) && revocable != Revocable::Only;
            return fits.then(|| request.clone());
        }
        self.find_among_entries(request, revocable)
    }

    fn find_among_entries(&self, request: &Self, revocable: Revocable) -> Option<Self> {
        if request.is_plain() {
            if self.items().iter().all(|item| item.key.slot.is_none()) {
                let fits = reaches(self.inline, request.inline) && revocable != Revocable::Only;
                return fits.then(|| request.clone());
            }
            if !self.covers(&request.quantities()) {
                return None;
            }
        }
        self.cached((Question::Find(revocable), request), || self.draw_request(request, revocable))
    }

    fn draw_request(&self, request: &Self, revocable: Revocable) -> Option<Self> {
        let is_flexible = |traits| traits == Traits::CUSTOM || traits == Traits::DISCRETE;
        let mut taken = request.keep(false, |item| !is_flexible(item.traits()));
        if !self.contains(&taken) {
            return None;
        }
        let mut left = self - &taken;
        for item in request.items().iter().filter(|item| item.traits() == Traits::DISCRETE) {
            let members = left.members(item.name(), &item.value)?;
            left -= &members;
            taken += &members;
        }
        for (name, amount) in request.plain_scalars() {
            if amount < Scalar::ZERO {
                // The master refuses such a task, as it would in Mesos.
                taken.set_scalar(name, amount);
                continue;
            }
            let is_revocable = |tenure| tenure != Tenure::Firm;
            let offered_as_revocable = left
                .items()
                .iter()
                .any(|item| item.name() == name && is_revocable(item.key.identity.tenure));
            let tenures = revocable.tenures(offered_as_revocable);
            let tenure = tenures.iter().find(|tenure| left.drawable(name, **tenure) >= amount)?;
            left.draw(name, amount, *tenure, &mut taken);
        }
        let has_revocable = taken.traits().any(Traits::REVOCABLE | Traits::SLACK);
        (revocable != Revocable::Only || has_revocable).then_some(taken)
    }

    fn plain_scalars(&self) -> impl Iterator<Item = (&str, Scalar)> {
        let inline = STANDARD.into_iter().zip(self.inline.map(Scalar));
        let custom = self.items().iter().filter(|item| item.traits() == Traits::CUSTOM);
        inline
            .filter(|(_, amount)| *amount != Scalar::ZERO)
            .chain(custom.map(|item| (item.name(), item.value.measure())))
    }

    /// The items that a plain request may draw on.
    fn sources<'a>(
        &'a self,
        name: &'a str,
        tenure: Tenure,
    ) -> impl DoubleEndedIterator<Item = &'a Item> {
        self.items().iter().filter(move |item| {
            item.name() == name && item.key.identity.tenure == tenure && !item.is_volume()
        })
    }

    fn drawable(&self, name: &str, tenure: Tenure) -> Scalar {
        let slot = standard_slot(name).filter(|_| tenure == Tenure::Firm);
        let inline = Scalar(slot.map_or(0, |slot| self.inline[slot]));
        self.sources(name, tenure).fold(inline, |sum, item| sum + item.value.measure())
    }

    /// Adds to `taken` an amount that is known to be drawable.
    fn draw(&self, name: &str, mut amount: Scalar, tenure: Tenure, taken: &mut Self) {
        let is_reserved = |item: &&Item| item.traits().any(Traits::RESERVED);
        let reserved = self.sources(name, tenure).rev().filter(is_reserved);
        for item in reserved.chain(self.sources(name, tenure).filter(|item| !is_reserved(item))) {
            if amount <= Scalar::ZERO {
                return;
            }
            let part = item.value.first(amount);
            amount -= part.measure();
            taken.push(item.with_value(part));
        }
        if let Some(slot) = standard_slot(name) {
            taken.inline[slot] += amount.0.max(0);
        }
    }

    /// These particular numbers or items, under whichever reservations hold them.
    fn members(&self, name: &str, wanted: &Value) -> Option<Self> {
        let (mut missing, mut found) = (wanted.clone(), Self::default());
        let sources = self.sources(name, Tenure::Firm).rev();
        for item in sources.filter(|item| item.value.overlaps(wanted)) {
            let mut part = missing.clone();
            missing.subtract(&item.value);
            part.subtract(&missing);
            found.push(item.with_value(part));
        }
        missing.is_empty().then_some(found)
    }
}
