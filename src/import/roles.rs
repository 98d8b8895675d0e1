//! Weights and quota, from the dumps that have them.

use indexmap::IndexMap;
use serde_json::{Map, Value, json};

use crate::input::json::{either, entries, list, number, text};
use crate::resources::json::plain_name;
use crate::resources::{Scalar, validate_role};

/// By name, as written: a zero limit is a limit.
pub type Amounts = IndexMap<String, f64>;

/// What a dump says of one role; it may say nothing of a part.
#[derive(Clone, Debug, Default)]
pub struct Role {
    pub weight: Option<f64>,
    pub guarantee: Option<Amounts>,
    pub limit: Option<Amounts>,
    /// Quota in the form from before Mesos 1.9, in which a guarantee is a limit too.
    pub is_old_quota: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Roles(pub IndexMap<String, Role>);

/// From a map of numbers or of `{"value": …}`, or from a list of typed resources.
fn amounts(value: &Value) -> Result<Option<Amounts>, String> {
    let typed = list(value).iter().map(|typed| (text(&typed["name"]), &typed["scalar"]));
    let mut amounts = Amounts::new();
    for (name, amount) in entries(value).map(|(name, amount)| (name.clone(), amount)).chain(typed) {
        let amount = number(amount).filter(|amount| {
            (0.0..=Scalar::LARGEST.to_f64()).contains(amount) && !name.trim().is_empty()
        });
        *amounts.entry(plain_name(&name)).or_default() +=
            amount.ok_or_else(|| format!("the quota of `{name}` is no amount"))?;
    }
    Ok(Some(amounts).filter(|amounts| !amounts.is_empty()))
}

fn weight(value: &Value) -> Result<f64, String> {
    let weight = if value.is_null() { Some(1.0) } else { number(value) };
    weight
        .filter(|weight| *weight > 0.0)
        .ok_or_else(|| format!("the weight `{value}` is not a number above zero"))
}

impl Roles {
    fn role(&mut self, name: &Value) -> Result<&mut Role, String> {
        let name = plain_name(&text(name));
        validate_role(&name)?;
        Ok(self.0.entry(name).or_default())
    }

    /// The list of `/roles` or `GET_ROLES`.
    pub fn from_roles(roles: &Value) -> Result<Self, String> {
        let mut all = Self::default();
        for stated in list(roles) {
            let quota = &stated["quota"];
            *all.role(&stated["name"])? = Role {
                weight: Some(weight(&stated["weight"])?),
                guarantee: amounts(either(&quota["guarantee"], &quota["guarantees"]))?,
                limit: amounts(either(&quota["limit"], &quota["limits"]))?,
                // From Mesos 1.9 on there is always a `limit`, even if it is empty.
                is_old_quota: !quota["guarantee"].is_null()
                    && either(&quota["limit"], &quota["limits"]).is_null(),
            };
        }
        Ok(all)
    }

    /// The answer of `/quota`, or the `status` of `GET_QUOTA`.
    pub fn from_quota(status: &Value) -> Result<Self, String> {
        let mut all = Self::default();
        for info in list(&status["infos"]).iter().filter(|info| info.get("role").is_some()) {
            *all.role(&info["role"])? = Role {
                guarantee: amounts(&info["guarantee"])?,
                is_old_quota: true,
                ..Role::default()
            };
        }
        for config in list(&status["infos"])
            .iter()
            .chain([status])
            .flat_map(|holder| list(&holder["configs"]))
        {
            let (guarantee, limit) = (amounts(&config["guarantees"])?, amounts(&config["limits"])?);
            *all.role(&config["role"])? = Role { guarantee, limit, ..Role::default() };
        }
        Ok(all)
    }

    /// The list of `/weights` or `GET_WEIGHTS`.
    pub fn from_weights(weights: &Value) -> Result<Self, String> {
        let mut all = Self::default();
        for stated in list(weights) {
            all.role(&stated["role"])?.weight = Some(weight(&stated["weight"])?);
        }
        Ok(all)
    }

    /// A master's flag `--weights`, as in `a=2,b=3`.
    pub fn from_flag(flag: &Value) -> Result<Self, String> {
        let flag = text(flag);
        let pairs = flag.split(',').filter_map(|pair| pair.split_once('='));
        Self::from_weights(
            &pairs.map(|(role, weight)| json!({ "role": role, "weight": weight })).collect(),
        )
    }

    /// Lays another dump over this one, part by part.
    pub fn merge(&mut self, later: &Self) {
        for (name, later) in &later.0 {
            let role = self.0.entry(name.clone()).or_default();
            let weight = later.weight.or(role.weight);
            if later.guarantee.is_some() || later.limit.is_some() {
                *role = later.clone();
            }
            role.weight = weight;
        }
    }

    pub fn report(&self) -> Map<String, Value> {
        let part = |of: fn(&Role) -> Value| {
            self.0
                .iter()
                .map(|(name, role)| (name, of(role)))
                .filter(|(_, value)| !value.is_null())
                .collect()
        };
        Map::from_iter([
            ("roles".into(), self.0.len().into()),
            ("weights".into(), part(|role| json!(role.weight))),
            ("guarantees".into(), part(|role| json!(role.guarantee))),
            ("limits".into(), part(|role| json!(role.limit))),
        ])
    }
}
