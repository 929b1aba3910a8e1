//! Indexes generated text, as a search service does.
use std::collections::BTreeMap;

fn main() {
    let mut state = 1u64;
    let mut total = 0;
    for _ in 0..40 {
        let mut index: BTreeMap<String, Vec<usize>> = BTreeMap::new();
        for line in 0..5_000 {
            let words = (0..12).map(|_| {
                state = state.wrapping_mul(6364136223846793005).wrapping_add(1);
                format!("Word{}", state >> 51)
            });
            for word in words.collect::<Vec<_>>().join(" ").split(' ') {
                index.entry(word.to_lowercase()).or_default().push(line);
            }
        }
        total += index.len();
    }
    println!("{total}");
}
