//! Which of a transcript's agents or frameworks are there at a point of its replay.

use super::Stop;
use super::names::Names;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Life {
    NotYet,
    Present,
    Removed,
}

pub(super) struct Roster<'a, Id> {
    /// What messages call one of them.
    kind: &'static str,
    names: &'a Names,
    id: fn(usize) -> Id,
    lives: Vec<Life>,
}

impl<'a, Id> Roster<'a, Id> {
    pub fn new(kind: &'static str, names: &'a Names, id: fn(usize) -> Id) -> Self {
        Self { kind, names, id, lives: vec![Life::NotYet; names.len()] }
    }

    pub fn add(&mut self, name: &str) -> Result<Id, Stop> {
        let index = self.names.index(name).unwrap_or_default();
        match std::mem::replace(&mut self.lives[index], Life::Present) {
            Life::Present => Err(self.fault(name, "is already there")),
            _ => Ok((self.id)(index)),
        }
    }

    pub fn remove(&mut self, name: &str) -> Result<Id, Stop> {
        let id = self.present(name)?;
        self.lives[self.names.index(name).unwrap_or_default()] = Life::Removed;
        Ok(id)
    }

    /// One that was added, and whether it has been removed since.
    pub fn known(&self, name: &str) -> Result<(Id, bool), Stop> {
        let index = self.names.index(name).filter(|index| self.lives[*index] != Life::NotYet);
        let index = index.ok_or_else(|| self.fault(name, "has not been added"))?;
        Ok(((self.id)(index), self.lives[index] == Life::Removed))
    }

    pub fn present(&self, name: &str) -> Result<Id, Stop> {
        let (id, is_removed) = self.known(name)?;
        if is_removed { Err(self.fault(name, "has been removed")) } else { Ok(id) }
    }

    fn fault(&self, name: &str, fault: &str) -> Stop {
        format!("the {} `{name}` {fault}", self.kind).into()
    }
}
