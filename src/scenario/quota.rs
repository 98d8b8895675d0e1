//! A role's guarantee and limit, written as amounts or as fractions of the cluster.

use std::borrow::Cow;
use std::fmt;
use std::marker::PhantomData;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::value::MapAccessDeserializer;
use serde::de::{self, IntoDeserializer, Visitor};
use serde::{Deserialize, Deserializer};

use super::load::Loader;
use crate::input::{Fraction, Table};
use crate::resources::{Limits, Quantities, Scalar};

/// A guarantee or a limit as it is written.
#[derive(Clone, Debug)]
pub enum Bound<T> {
    Amounts(T),
    OfCluster(Fraction),
}

/// A guarantee and a limit in amounts.
pub struct Quota {
    pub guarantee: Quantities,
    pub limit: Limits,
}

impl Loader<'_> {
    /// Turns fractions into amounts, and notes the resources that the table names.
    pub fn quota(
        &mut self,
        table: &Table<'_>,
        guarantee: Bound<Quantities>,
        limit: Bound<Limits>,
    ) -> Quota {
        let quota = Quota {
            guarantee: self.amounts(guarantee, Quantities::set),
            limit: self.amounts(limit, Limits::set),
        };
        let names = &mut self.resource_names;
        names.note_use(table, "guarantee", quota.guarantee.iter().map(|(name, _)| name));
        names.note_use(table, "limit", quota.limit.iter().map(|(name, _)| name));
        quota
    }

    fn amounts<T: Default>(&self, bound: Bound<T>, set: fn(&mut T, &str, Scalar)) -> T {
        let fraction = match bound {
            Bound::Amounts(amounts) => return amounts,
            Bound::OfCluster(fraction) => fraction,
        };
        // The capacity also counts ranges and sets, which quota does not cover.
        let is_scalar = |name: &str| {
            let mut entries = self.agents.iter().flat_map(|agent| agent.total.entries());
            let first = entries.find(|entry| entry.name == name);
            first.is_some_and(|entry| entry.value.as_scalar().is_some())
        };
        let mut amounts = T::default();
        for (name, total) in self.capacity.iter().filter(|(name, _)| is_scalar(name)) {
            set(&mut amounts, name, Scalar::from_milli(thousandths_of(total, fraction)));
        }
        amounts
    }
}

/// A part of an amount, rounded down. The margin keeps 0.29 of 100 from falling short of 29.
pub fn thousandths_of(amount: Scalar, fraction: Fraction) -> i64 {
    (amount.milli() as f64 * fraction.get() + 1e-6) as i64
}

impl<T: Default> Default for Bound<T> {
    fn default() -> Self {
        Self::Amounts(T::default())
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Bound<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(BoundVisitor(PhantomData))
    }
}

struct BoundVisitor<T>(PhantomData<T>);

impl<'de, T: Deserialize<'de>> Visitor<'de> for BoundVisitor<T> {
    type Value = Bound<T>;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("amounts such as \"cpus:4\", or a fraction of the cluster from 0 to 1")
    }

    fn visit_f64<E: de::Error>(self, number: f64) -> Result<Bound<T>, E> {
        let fraction: Result<_, E> = Fraction::deserialize(number.into_deserializer());
        fraction
            .map(Bound::OfCluster)
            .map_err(|_| E::invalid_value(de::Unexpected::Float(number), &self))
    }

    fn visit_i64<E: de::Error>(self, number: i64) -> Result<Bound<T>, E> {
        self.visit_f64(number as f64)
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Bound<T>, E> {
        T::deserialize(text.into_deserializer()).map(Bound::Amounts)
    }

    fn visit_map<A: de::MapAccess<'de>>(self, table: A) -> Result<Bound<T>, A::Error> {
        T::deserialize(MapAccessDeserializer::new(table)).map(Bound::Amounts)
    }
}

impl<T: JsonSchema> JsonSchema for Bound<T> {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> Cow<'static, str> {
        format!("Bound{}", T::schema_name()).into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        json_schema!({ "anyOf": [generator.subschema_for::<T>(), generator.subschema_for::<Fraction>()] })
    }
}
