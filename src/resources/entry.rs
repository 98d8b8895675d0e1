//! One entry of a collection: what it is, apart from how much of it there is.

use std::cmp::Ordering;
use std::fmt::Write;
use std::hash::{BuildHasher, Hash, Hasher};
use std::ops::{BitAnd, BitOr};
use std::sync::Arc;

use rustc_hash::FxBuildHasher;

use super::cache::Cache;
use super::reservation::validate_stack;
use super::{Reservation, Scalar, Value, is_within, standard_slot};

/// Whether a resource can be taken back, and why it is there.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Tenure {
    /// Never taken back.
    #[default]
    Firm,
    /// Usage slack: held by other tasks, but not consumed by them.
    Revocable,
    /// Allocation slack: lent from reservations that their owner is not using.
    Slack,
}

/// A view of one entry of [`Resources`](super::Resources).
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Entry<'a> {
    /// Such as `cpus`.
    pub name: &'a str,
    /// How much.
    pub value: Value,
    /// The stack, from the bottom; the last one names the owner. Empty if unreserved.
    pub reservations: &'a [Reservation],
    /// The id, if this is a persistent volume.
    pub volume: Option<&'a str>,
    /// Whether it can be taken back.
    pub tenure: Tenure,
    /// Whether this is one copy of a shared volume.
    pub shared: bool,
}

impl<'a> Entry<'a> {
    /// The role that it is reserved for.
    pub fn role(&self) -> Option<&'a str> {
        self.reservations.last().map(Reservation::role)
    }
}

/// What sets an entry apart from a standard scalar; for a collection, the union over its entries.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Traits(u8);

impl Traits {
    pub const NONE: Self = Self(0);
    pub const RESERVED: Self = Self(1);
    pub const REFINED: Self = Self(2);
    pub const REVOCABLE: Self = Self(4);
    pub const SLACK: Self = Self(8);
    pub const VOLUME: Self = Self(16);
    pub const SHARED: Self = Self(32);
    /// Ranges or a set.
    pub const DISCRETE: Self = Self(64);
    /// A scalar whose name is not a standard one.
    pub const CUSTOM: Self = Self(128);
    /// Everything that a role's account treats apart.
    pub const SPECIAL: Self = Self(63);

    #[inline]
    pub fn any(self, of: Self) -> bool {
        self.0 & of.0 != 0
    }

    pub fn when(self, condition: bool) -> Self {
        if condition { self } else { Self::NONE }
    }
}

impl BitOr for Traits {
    type Output = Self;
    #[inline]
    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl BitAnd for Traits {
    type Output = Self;
    #[inline]
    fn bitand(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}

/// Everything about an entry but its value.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Identity {
    pub name: String,
    pub reservations: Vec<Reservation>,
    pub volume: Option<String>,
    pub tenure: Tenure,
    pub shared: bool,
}

impl Identity {
    pub fn named(name: &str) -> Self {
        Self { name: name.into(), ..Self::default() }
    }

    pub fn validate(&self) -> Result<(), String> {
        validate_stack(&self.reservations)?;
        if self.name.is_empty() {
            Err("a resource needs a name".into())
        } else if self.volume.is_some() && self.name != "disk" {
            Err("only `disk` can hold a volume".into())
        } else if self.shared && self.volume.is_none() {
            Err("only a volume can be shared".into())
        } else {
            Ok(())
        }
    }

    fn text(&self) -> String {
        let mut text = self.name.clone();
        for (index, reservation) in self.reservations.iter().enumerate() {
            let _ = write!(text, "{}{reservation}", if index == 0 { '(' } else { ',' });
        }
        if !self.reservations.is_empty() {
            text.push(')');
        }
        if let Some(id) = &self.volume {
            let _ = write!(text, "[{id}]");
        }
        text.push_str(match self.tenure {
            Tenure::Firm => "",
            Tenure::Revocable => "{REV}",
            Tenure::Slack => "{ALLOCATION_SLACK}",
        });
        text.push_str(if self.shared { "<SHARED>" } else { "" });
        text
    }
}

/// An identity with what is often asked of it worked out. Keys sort as their text does.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Key {
    pub text: String,
    pub identity: Identity,
    pub slot: Option<usize>,
    traits: Traits,
    hash: u64,
}

impl Key {
    /// Equal keys mostly share one allocation, so that their addresses tell that they are equal.
    fn intern(identity: &Identity) -> Arc<Self> {
        thread_local!(static KEYS: Cache<Arc<Key>, Arc<Key>> = const { Cache::new() });
        let hash = FxBuildHasher.hash_one(identity);
        let make = || {
            let key = Arc::new(Self::new(identity.clone(), hash));
            (key.clone(), key)
        };
        KEYS.with(|keys| keys.get_or_insert(hash, |key| key.identity == *identity, make))
    }

    fn new(identity: Identity, hash: u64) -> Self {
        let traits = Traits::RESERVED.when(!identity.reservations.is_empty())
            | Traits::REFINED.when(identity.reservations.len() > 1)
            | Traits::REVOCABLE.when(identity.tenure == Tenure::Revocable)
            | Traits::SLACK.when(identity.tenure == Tenure::Slack)
            | Traits::VOLUME.when(identity.volume.is_some())
            | Traits::SHARED.when(identity.shared);
        let (text, slot) = (identity.text(), standard_slot(&identity.name));
        Self { text, identity, slot, traits, hash }
    }
}

impl Hash for Key {
    #[inline]
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u64(self.hash);
    }
}

/// An entry as a collection stores it. Each copy of a shared volume is an item of its own.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Item {
    pub key: Arc<Key>,
    pub value: Value,
}

impl Item {
    pub fn new(identity: Identity, value: Value) -> Self {
        Self { key: Key::intern(&identity), value }
    }

    pub fn with_value(&self, value: Value) -> Self {
        Self { key: Arc::clone(&self.key), value }
    }

    pub fn name(&self) -> &str {
        &self.key.identity.name
    }

    #[inline]
    pub fn traits(&self) -> Traits {
        self.key.traits
            | match self.value {
                Value::Scalar(_) => Traits::CUSTOM.when(self.key.slot.is_none()),
                _ => Traits::DISCRETE,
            }
    }

    pub fn is_volume(&self) -> bool {
        self.key.traits.any(Traits::VOLUME)
    }

    pub fn is_allocatable_to(&self, role: &str) -> bool {
        self.key.identity.reservations.last().is_none_or(|top| is_within(role, top.role()))
    }

    /// Where it belongs, and its amount, if it is a scalar that is held inline.
    pub fn inline(&self) -> Option<(usize, Scalar)> {
        let slot = self.key.slot.filter(|_| self.key.traits == Traits::NONE)?;
        Some((slot, self.value.as_scalar()?))
    }

    /// The canonical order. Two items are `Equal` just when one can be taken from the other,
    /// which for volumes needs equal sizes.
    #[inline]
    pub fn order(&self, other: &Self) -> Ordering {
        let keys = if Arc::ptr_eq(&self.key, &other.key) {
            Ordering::Equal
        } else {
            self.key.cmp(&other.key)
        };
        keys.then_with(|| {
            if self.is_volume() && self.value != other.value {
                self.value.to_string().cmp(&other.value.to_string())
            } else {
                self.value.type_rank().cmp(&other.value.type_rank())
            }
        })
    }

    pub fn view(&self) -> Entry<'_> {
        let identity = &self.key.identity;
        Entry {
            name: &identity.name,
            value: self.value.clone(),
            reservations: &identity.reservations,
            volume: identity.volume.as_deref(),
            tenure: identity.tenure,
            shared: identity.shared,
        }
    }
}
