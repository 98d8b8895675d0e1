//! The user's own sorters and policies, and their tables `[sorters.NAME]` and `[policies.NAME]`.

use std::sync::Arc;

use indexmap::IndexMap;
use serde::de::DeserializeOwned;

use super::Registry;
use crate::allocator::{Allocator, AllocatorSettings, POLICIES, Policy, SORTERS, Sorter};
use crate::frameworks::NoSettings;
use crate::input::{Problems, Table};

/// Makes a sorter or a policy for one run.
type Make<T> = Box<dyn Fn() -> Box<T> + Send + Sync>;
/// Reads the table of settings of a sorter or a policy.
type Prepare<T> = Arc<dyn Fn(&Table<'_>, &mut Problems) -> Option<Make<T>> + Send + Sync>;

/// All sorters, or all policies, that a scenario can name.
pub(super) struct Choices<T: ?Sized> {
    /// The key of `[allocator]` that chooses one.
    key: &'static str,
    /// The top-level key of their tables of settings.
    tables: &'static str,
    built_in: Vec<&'static str>,
    added: IndexMap<String, Prepare<T>>,
}

/// The sorter and the policy that a scenario chooses, with their settings, unless they are built in.
pub struct AllocatorParts {
    sorter: Option<Make<dyn Sorter>>,
    policy: Option<Make<dyn Policy>>,
}

impl Registry {
    /// Adds a value for `allocator.sorter`. `make` is called for each run.
    #[must_use]
    pub fn sorter<S: Sorter + 'static>(
        self,
        name: &str,
        make: impl Fn() -> S + Send + Sync + 'static,
    ) -> Self {
        self.sorter_with_settings(name, move |_: &NoSettings| make())
    }

    /// As [`Registry::sorter`], for one that has keys `S` in the table `[sorters.NAME]`.
    #[must_use]
    pub fn sorter_with_settings<S, T>(
        mut self,
        name: &str,
        make: impl Fn(&S) -> T + Send + Sync + 'static,
    ) -> Self
    where
        S: DeserializeOwned + Send + Sync + 'static,
        T: Sorter + 'static,
    {
        self.sorters.add(name, move |settings| Box::new(make(settings)));
        self
    }

    /// Adds a value for `allocator.policy`. `make` is called for each run.
    #[must_use]
    pub fn policy<P: Policy + 'static>(
        self,
        name: &str,
        make: impl Fn() -> P + Send + Sync + 'static,
    ) -> Self {
        self.policy_with_settings(name, move |_: &NoSettings| make())
    }

    /// As [`Registry::policy`], for one that has keys `S` in the table `[policies.NAME]`.
    #[must_use]
    pub fn policy_with_settings<S, P>(
        mut self,
        name: &str,
        make: impl Fn(&S) -> P + Send + Sync + 'static,
    ) -> Self
    where
        S: DeserializeOwned + Send + Sync + 'static,
        P: Policy + 'static,
    {
        self.policies.add(name, move |settings| Box::new(make(settings)));
        self
    }

    /// The kind and the name of each sorter and policy that the user has added.
    pub(super) fn own_allocator_parts(&self) -> impl Iterator<Item = (&str, &str)> {
        let sorters = self.sorters.added.keys().map(|name| (self.sorters.key, name.as_str()));
        sorters.chain(self.policies.added.keys().map(|name| (self.policies.key, name.as_str())))
    }

    /// Checks the names that `[allocator]` chooses, and all tables of sorters and policies.
    pub(crate) fn read_allocator_parts(
        &self,
        settings: &AllocatorSettings,
        root: &Table<'_>,
        problems: &mut Problems,
    ) -> AllocatorParts {
        let problem = |message: &str| root.problem("allocator.use_half_life", message);
        match settings.use_half_life {
            Some(half_life) if half_life.is_zero() => problems.push(
                problem("the half-life is zero").help("leave the key out for use that never fades"),
            ),
            Some(_) if self.sorters.added.is_empty() => problems.push(
                problem("no built-in sorter reads the use so far")
                    .help("leave the key out, or add a sorter of your own")
                    .warning(),
            ),
            _ => {}
        }
        AllocatorParts {
            sorter: self.sorters.read(&settings.sorter, root, problems),
            policy: self.policies.read(&settings.policy, root, problems),
        }
    }
}

impl AllocatorParts {
    pub fn allocator(&self, settings: &AllocatorSettings, seed: u64) -> Allocator {
        let mut allocator = Allocator::new(settings, seed);
        if let Some(make) = &self.sorter {
            allocator.set_sorter(make());
        }
        if let Some(make) = &self.policy {
            allocator.set_policy(make());
        }
        allocator
    }
}

impl Default for Choices<dyn Sorter> {
    fn default() -> Self {
        let built_in = SORTERS.iter().map(|&(name, _)| name).collect();
        Self { key: "sorter", tables: "sorters", built_in, added: IndexMap::new() }
    }
}

impl Default for Choices<dyn Policy> {
    fn default() -> Self {
        let built_in = ["mesos"].into_iter().chain(POLICIES.iter().map(|&(name, _)| name));
        Self {
            key: "policy",
            tables: "policies",
            built_in: built_in.collect(),
            added: IndexMap::new(),
        }
    }
}

// A derived `Clone` would ask for `T: Clone`.
impl<T: ?Sized> Clone for Choices<T> {
    fn clone(&self) -> Self {
        Self { built_in: self.built_in.clone(), added: self.added.clone(), ..*self }
    }
}

impl<T: ?Sized + 'static> Choices<T> {
    pub fn names(&self) -> Vec<&str> {
        self.built_in.iter().copied().chain(self.added.keys().map(String::as_str)).collect()
    }

    fn add<S>(&mut self, name: &str, make: impl Fn(&S) -> Box<T> + Send + Sync + 'static)
    where
        S: DeserializeOwned + Send + Sync + 'static,
    {
        let make = Arc::new(make);
        let prepare = move |table: &Table<'_>, problems: &mut Problems| {
            let (settings, make) = (table.read::<S>(problems)?, make.clone());
            Some(Box::new(move || make(&settings)) as Make<T>)
        };
        self.added.insert(name.into(), Arc::new(prepare));
    }

    /// Only the chosen table acts. The others are checked too, since a sweep may switch to them.
    fn read(&self, chosen: &str, root: &Table<'_>, problems: &mut Problems) -> Option<Make<T>> {
        let (key, known) = (self.key, self.names());
        let unknown = |table: &Table<'_>, place: &str, name: &str| {
            let problem = table.problem(place, format!("there is no {key} named `{name}`"));
            problem.suggest(name, known.iter().copied())
        };
        if !known.contains(&chosen) {
            problems.push(unknown(root, &format!("allocator.{key}"), chosen));
        }
        let tables = root.child(self.tables, problems);
        let mut make = None;
        for name in tables.keys().chain((!tables.has(chosen)).then_some(chosen)) {
            if known.contains(&name) {
                let table = tables.child(name, problems);
                let prepared = self.added.get(name).and_then(|prepare| prepare(&table, problems));
                table.finish(problems);
                make = prepared.filter(|_| name == chosen).or(make);
            } else if tables.has(name) {
                problems.push(unknown(&tables, name, name));
            }
        }
        make
    }
}
