// Iterators and collections that the optimizer inlines many levels deep. Only its debug data is read.
use std::collections::{BTreeMap, HashMap};

fn main() {
    let mut counts = HashMap::new();
    for word in std::env::args().map(|word| word.to_lowercase()) {
        *counts.entry(word).or_insert(0usize) += 1;
    }
    let sorted: BTreeMap<_, _> = counts.into_iter().filter(|(word, _)| word.len() > 1).collect();
    println!("{sorted:?}");
}
