//! Roles by name, their weights, and their coming and going in the tree of shares.

use rustc_hash::FxHashMap;

use super::Allocator;
use super::ids::{ClientId, NodeId};
use super::shares::Kind;
use crate::record::RoleId;
use crate::resources::Quantities;

pub(super) struct Role {
    pub name: String,
    parent: Option<RoleId>,
    pub top: RoleId,
    pub node: NodeId,
    /// The child of `node` that holds the role's own frameworks: Mesos's virtual leaf `.`.
    pub own: NodeId,
    /// The weight that was set last. The node may still have an older one; see `weight_read`.
    weight: f64,
    /// Whether Mesos's sorter would have cached the weight by now. From then on Mesos ignores a new
    /// weight, unless the role has frameworks of its own.
    weight_read: bool,
    /// Its index among the quotas.
    pub quota: Option<usize>,
    /// Of a top-level role: the reservations for it and for those below it.
    pub reserved: Quantities,
    /// Of a top-level role: the part of what it holds that is reserved or revocable.
    pub held_outside_quota: Quantities,
}

#[derive(Default)]
pub(super) struct Roles {
    list: Vec<Role>,
    ids: FxHashMap<String, RoleId>,
    unread_weights: Vec<RoleId>,
}

impl Roles {
    #[inline]
    pub fn has_unread_weights(&self) -> bool {
        !self.unread_weights.is_empty()
    }

    /// Marks all weights as read. Mesos sorts the roles for every agent that it visits, which reads
    /// them all.
    pub fn read_weights(&mut self) {
        for role in self.unread_weights.drain(..) {
            self.list[role.index()].weight_read = true;
        }
    }
}

impl std::ops::Index<RoleId> for Roles {
    type Output = Role;
    #[inline]
    fn index(&self, role: RoleId) -> &Role {
        &self.list[role.index()]
    }
}

impl std::ops::IndexMut<RoleId> for Roles {
    #[inline]
    fn index_mut(&mut self, role: RoleId) -> &mut Role {
        &mut self.list[role.index()]
    }
}

impl Allocator {
    /// The id of a role, which is created if its name is new. Missing ancestors get their ids
    /// first.
    pub fn role(&mut self, name: &str) -> RoleId {
        if let Some(role) = self.find_role(name) {
            return role;
        }
        let parent = name.rsplit_once('/').map(|(parent, _)| self.role(parent));
        let id = RoleId::from_index(self.roles.list.len());
        let above = parent.map_or(NodeId::ROOT, |parent| self.roles[parent].node);
        let node = self.create_node(Kind::Role(id), above);
        let own = self.create_node(Kind::Own(id), node);
        self.roles.list.push(Role {
            name: name.into(),
            parent,
            top: parent.map_or(id, |parent| self.roles[parent].top),
            node,
            own,
            weight: 1.0,
            weight_read: false,
            quota: None,
            reserved: Quantities::default(),
            held_outside_quota: Quantities::default(),
        });
        self.roles.ids.insert(name.into(), id);
        id
    }

    /// The id of a role, if it has one.
    pub fn find_role(&self, name: &str) -> Option<RoleId> {
        self.roles.ids.get(name).copied()
    }

    /// The full name of a role.
    pub fn role_name(&self, role: RoleId) -> &str {
        &self.roles[role].name
    }

    /// Sets a role's weight, which must be positive. As in Mesos, this has no effect on a role
    /// that has sub-roles but no framework of its own, once a cycle has sorted it.
    pub fn set_weight(&mut self, role: RoleId, weight: f64) {
        if weight.is_nan() || weight <= 0.0 {
            return;
        }
        let has_frameworks = self.is_in_tree(self.roles[role].own);
        let role = &mut self.roles[role];
        role.weight = weight;
        if has_frameworks || !role.weight_read {
            role.weight_read = has_frameworks;
            let node = role.node;
            self.for_each_tree(|tree| tree.set_weight(node, weight));
        }
        if self.policy.is_some() {
            self.wake_all();
        }
    }

    pub(super) fn create_node(&mut self, kind: Kind, parent: NodeId) -> NodeId {
        let id = self.shares.next_id();
        self.for_each_tree(|tree| tree.create(kind, parent));
        id
    }

    /// A role's nodes are in the tree for just as long as they have children.
    fn is_in_tree(&self, node: NodeId) -> bool {
        !self.shares.node(node).children.is_empty()
    }

    /// Puts a client into the tree, with whichever of its roles are not there.
    pub(super) fn track(&mut self, client: ClientId) {
        let client = &mut self.clients[client.index()];
        if std::mem::replace(&mut client.tracked, true) {
            return;
        }
        let (node, role, name) =
            (client.node, client.role, self.frameworks[client.framework.index()].name.clone());
        let own = self.roles[role].own;
        if !self.is_in_tree(own) {
            self.attach_role(role);
            self.for_each_tree(|tree| tree.attach(own, "."));
        }
        self.for_each_tree(|tree| tree.attach(node, &name));
    }

    fn attach_role(&mut self, id: RoleId) {
        let Role { node, parent, weight, .. } = self.roles[id];
        if self.is_in_tree(node) {
            return;
        }
        if let Some(parent) = parent {
            self.attach_role(parent);
            let Role { node, own, .. } = self.roles[parent];
            if self.shares.node(node).children == [own] {
                // Mesos makes the virtual leaf only now, as a copy of the role.
                self.for_each_tree(|tree| tree.copy_grants(node, own));
            }
        }
        let name = self.roles[id].name.rsplit('/').next().unwrap_or_default().to_owned();
        self.for_each_tree(|tree| {
            tree.attach(node, &name);
            tree.set_weight(node, weight);
        });
        self.roles[id].weight_read = false;
        self.roles.unread_weights.push(id);
    }

    /// Takes a client out of the tree if it is not subscribed and holds nothing. Roles that this
    /// leaves empty go too.
    #[inline]
    pub(super) fn untrack_if_idle(&mut self, client: ClientId) {
        let client = &mut self.clients[client.index()];
        if !client.subscribed && client.holding_count == 0 && std::mem::take(&mut client.tracked) {
            let node = client.node;
            self.prune(node);
        }
    }

    fn prune(&mut self, mut node: NodeId) {
        while node != NodeId::ROOT && !self.is_in_tree(node) {
            self.for_each_tree(|tree| tree.detach(node));
            if let Kind::Role(role) = self.shares.node(node).kind {
                self.roles.unread_weights.retain(|other| *other != role);
            }
            node = self.shares.account(node).parent;
        }
    }
}
