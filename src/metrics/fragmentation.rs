//! The free resources on agents where no pending task fits.
//!
//! Agents are grouped by what they have free, and only the smallest pending shapes are tried on
//! each group. While nothing is pending, changes are merely noted.

use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;

use super::amounts::Amounts;

/// Fewer empty groups are not worth dropping. Tests drop them often.
const EMPTY_GROUPS_MIN: usize = if cfg!(test) { 1 } else { 64 };

#[derive(Clone, Debug, Default)]
struct Agent {
    /// Negative where the agent was shrunk under its tasks.
    free: Amounts,
    /// The group that it is counted in.
    group: Option<u32>,
    is_stale: bool,
}

#[derive(Clone, Copy, Debug)]
struct Group {
    agents: i64,
    is_stranded: bool,
}

#[derive(Debug, Default)]
pub struct Fragmentation {
    agents: Vec<Agent>,
    stale: Vec<usize>,
    /// Empty ones are kept, as they tend to fill again, until they are the most.
    groups: IndexMap<Amounts, Group, FxBuildHasher>,
    filled_groups: usize,
    /// How many batches of each shape have a task pending.
    shapes: IndexMap<Amounts, u64, FxBuildHasher>,
    /// The pending shapes in which no other fits. If any task fits an agent, one of these does.
    smallest: Vec<Amounts>,
    /// The smallest shapes as they were when the groups were judged.
    judged: Vec<Amounts>,
    stranded: Amounts,
}

impl Fragmentation {
    pub fn new(agents: usize) -> Self {
        Self { agents: vec![Agent::default(); agents], ..Self::default() }
    }

    /// An agent's firm total, less what is staging or in use.
    pub fn free(&self, index: usize) -> &Amounts {
        &self.agents[index].free
    }

    pub fn add_free(&mut self, index: usize, resource: usize, amount: i64) {
        self.change(index).add(resource, amount);
    }

    #[inline]
    pub fn take_free(&mut self, index: usize, amounts: &Amounts) {
        self.change(index).combine(amounts, |free, amount| *free -= amount);
    }

    #[inline]
    fn change(&mut self, index: usize) -> &mut Amounts {
        let agent = &mut self.agents[index];
        if !std::mem::replace(&mut agent.is_stale, true) {
            self.stale.push(index);
        }
        &mut agent.free
    }

    pub fn add_shape(&mut self, shape: &Amounts) {
        let batches = self.shapes.entry(shape.clone()).or_default();
        *batches += 1;
        if *batches == 1 {
            admit(&mut self.smallest, shape);
        }
    }

    pub fn remove_shape(&mut self, shape: &Amounts) {
        let Some((index, _, batches)) = self.shapes.get_full_mut(shape) else {
            return;
        };
        *batches -= 1;
        if *batches > 0 {
            return;
        }
        self.shapes.swap_remove_index(index);
        if let Some(place) = self.smallest.iter().position(|small| small == shape) {
            self.smallest.swap_remove(place);
            for larger in self.shapes.keys().filter(|other| shape.fits_in(other)) {
                admit(&mut self.smallest, larger);
            }
        }
    }

    /// What is stranded now; `None` while nothing is pending.
    #[inline]
    pub fn recompute(&mut self) -> Option<&Amounts> {
        if self.smallest.is_empty() {
            return None;
        }
        if self.judged != self.smallest {
            self.judge_all();
        }
        while let Some(index) = self.stale.pop() {
            self.regroup(index);
        }
        if self.groups.len() > 2 * self.filled_groups + EMPTY_GROUPS_MIN.max(self.agents.len() / 16)
        {
            self.drop_empty_groups();
        }
        Some(&self.stranded)
    }

    fn regroup(&mut self, index: usize) {
        let agent = &mut self.agents[index];
        agent.is_stale = false;
        let free = agent.free.positive();
        let group = self.groups.get_index_of(&free).unwrap_or_else(|| {
            let group = Group { agents: 0, is_stranded: is_stranded(&self.judged, &free) };
            self.groups.insert_full(free, group).0
        });
        if let Some(before) = agent.group.replace(group as u32) {
            self.count(before as usize, -1);
        }
        self.count(group, 1);
    }

    #[inline]
    fn count(&mut self, group: usize, agents: i64) {
        let (free, group) = self.groups.get_index_mut(group).expect("a group with agents is kept");
        self.filled_groups -= usize::from(group.agents > 0);
        group.agents += agents;
        self.filled_groups += usize::from(group.agents > 0);
        if group.is_stranded {
            add_times(&mut self.stranded, free, agents);
        }
    }

    #[cold]
    fn drop_empty_groups(&mut self) {
        let mut kept = 0;
        let renumber = |group: &Group| {
            kept += u32::from(group.agents > 0);
            kept.saturating_sub(1)
        };
        let numbers: Vec<u32> = self.groups.values().map(renumber).collect();
        self.groups.retain(|_, group| group.agents > 0);
        for group in self.agents.iter_mut().filter_map(|agent| agent.group.as_mut()) {
            *group = numbers[*group as usize];
        }
    }

    fn judge_all(&mut self) {
        self.judged.clone_from(&self.smallest);
        self.stranded = Amounts::default();
        for (free, group) in &mut self.groups {
            group.is_stranded = is_stranded(&self.judged, free);
            if group.is_stranded {
                add_times(&mut self.stranded, free, group.agents);
            }
        }
    }
}

fn admit(smallest: &mut Vec<Amounts>, shape: &Amounts) {
    if !smallest.iter().any(|small| small.fits_in(shape)) {
        smallest.retain(|other| !shape.fits_in(other));
        smallest.push(shape.clone());
    }
}

fn is_stranded(shapes: &[Amounts], free: &Amounts) -> bool {
    !shapes.iter().any(|shape| shape.fits_in(free))
}

fn add_times(sum: &mut Amounts, amounts: &Amounts, times: i64) {
    sum.combine(amounts, |sum, amount| *sum += amount * times);
}
