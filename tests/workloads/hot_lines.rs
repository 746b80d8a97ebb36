// Spends its time in lines of its own, in inlined ones and in the library's.
use std::collections::BTreeMap;

#[inline(always)]
fn mix(mut value: u32) -> u32 {
    for round in 0..8 {
        value = (value ^ (value >> 15)).wrapping_mul(2654435761).wrapping_add(round);
    }
    value
}

#[inline(never)]
fn work(values: &mut [u32]) -> usize {
    let mut counts = BTreeMap::new();

    values.iter_mut().for_each(|value| *value = mix(value.wrapping_add(1)));
    values.sort_unstable();
    for value in values.iter() {
        *counts.entry(value % 512).or_insert(0) += 1;
    }
    counts.len()
}

fn main() {
    let mut values: Vec<u32> = (0..4096).collect();
    let sum: usize = (0..3000).map(|_| work(&mut values)).sum();

    println!("{}", sum);
}
