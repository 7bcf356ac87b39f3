//! Shortest paths, by Dijkstra's algorithm.

use std::cmp::Ordering;
use std::collections::BinaryHeap;

/// The best way to a node.
#[derive(Clone, Copy, Debug)]
pub struct Route<E> {
    /// The sum of the costs along it; infinite if there is no way.
    pub cost: f64,
    /// The node before, and the edge from there; `None` at a start.
    pub entry: Option<(usize, E)>,
}

/// The cheapest route to each of `size` nodes from any of the `starts`, which have their own costs.
///
/// `edges` gives a node's edges as their target, their cost, which is not negative, and a label.
pub fn shortest_paths<E: Copy, I: IntoIterator<Item = (usize, f64, E)>>(
    size: usize,
    starts: impl IntoIterator<Item = (usize, f64)>,
    edges: impl Fn(usize) -> I,
) -> Vec<Route<E>> {
    let mut routes = vec![Route { cost: f64::INFINITY, entry: None }; size];
    let mut queue = BinaryHeap::new();
    for (node, cost) in starts {
        routes[node].cost = cost;
        queue.push((Ranked(-cost, ()), std::cmp::Reverse(node)));
    }
    while let Some((Ranked(rank, ()), std::cmp::Reverse(node))) = queue.pop() {
        if -rank > routes[node].cost {
            continue;
        }
        for (to, cost, label) in edges(node) {
            let cost = routes[node].cost + cost;
            if cost < routes[to].cost {
                routes[to] = Route { cost, entry: Some((node, label)) };
                queue.push((Ranked(-cost, ()), std::cmp::Reverse(to)));
            }
        }
    }
    routes
}

/// The cost of a step with this probability, for finding the likeliest path.
pub fn cost(probability: f64) -> f64 {
    (-probability.ln()).max(0.0) + 0.0
}

/// An item of a heap, ordered by its number alone.
pub struct Ranked<T>(pub f64, pub T);

impl<T> Ord for Ranked<T> {
    fn cmp(&self, other: &Self) -> Ordering {
        self.0.total_cmp(&other.0)
    }
}

impl<T> PartialOrd for Ranked<T> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl<T> PartialEq for Ranked<T> {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl<T> Eq for Ranked<T> {}
