//! Ids for a transcript's agents and frameworks. They follow the byte order of the names, which
//! is the order in which the recorded allocator visited agents and listed offers.

use rustc_hash::FxHashMap;

use super::operation::Operation;
use crate::input::Problem;

const MOST_AGENTS: usize = 500_000;

pub struct Names {
    sorted: Vec<String>,
    indices: FxHashMap<String, usize>,
}

impl Names {
    fn new(mut sorted: Vec<String>) -> Self {
        sorted.sort_unstable();
        sorted.dedup();
        let indices = sorted.iter().cloned().zip(0..).collect();
        Self { sorted, indices }
    }

    pub fn len(&self) -> usize {
        self.sorted.len()
    }

    pub fn index(&self, name: &str) -> Option<usize> {
        self.indices.get(name).copied()
    }

    pub fn name(&self, index: usize) -> &str {
        &self.sorted[index]
    }
}

/// The names that `add_agents` gives.
pub fn numbered_agents(first: u32, count: u32) -> impl Iterator<Item = String> {
    (0..count).map(move |offset| format!("a{:05}", u64::from(first) + u64::from(offset)))
}

/// The agents and the frameworks that the operations add.
pub fn collect(steps: &[(usize, Operation)]) -> Result<(Names, Names), Problem> {
    let (mut agents, mut frameworks) = (Vec::new(), Vec::new());
    for (line, operation) in steps {
        match operation {
            Operation::AddAgent { agent, used, .. } => {
                agents.push(agent.clone());
                frameworks.extend(used.iter().map(|(framework, ..)| framework.clone()));
            }
            Operation::AddAgents { first, count, .. } => {
                agents.extend(numbered_agents(*first, *count).take(MOST_AGENTS + 1));
            }
            Operation::AddFramework(subscription) => {
                frameworks.push(subscription.framework.clone())
            }
            _ => {}
        }
        if agents.len() > MOST_AGENTS {
            return Err(Problem::new(format!("a transcript can add at most {MOST_AGENTS} agents"))
                .at_line(*line));
        }
    }
    Ok((Names::new(agents), Names::new(frameworks)))
}
