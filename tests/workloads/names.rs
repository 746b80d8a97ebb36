// Generics, traits and closures in Rust. Runs for the number of seconds given (default 1).
use std::time::{Duration, Instant};

/// Debian 12's Rust is older than `std::hint::black_box`.
#[inline(always)]
fn black_box<T: Copy>(value: T) -> T {
    // SAFETY: the pointer comes from a reference.
    unsafe { std::ptr::read_volatile(&value) }
}

trait Digest {
    fn digest(&self) -> u64;
}

#[inline(always)]
fn mix(value: u64) -> u64 {
    black_box(value.wrapping_mul(0x9e3779b97f4a7c15).rotate_left(13))
}

impl Digest for [u8; 32] {
    #[inline(never)]
    fn digest(&self) -> u64 {
        self.iter().fold(0, |sum, byte| mix(sum + *byte as u64))
    }
}

#[inline(never)]
fn widen<T: Into<u64> + Copy>(values: &[T]) -> u64 {
    values.iter().fold(0, |sum, value| mix(sum ^ (*value).into()))
}

fn main() {
    let seconds = std::env::args().nth(1).map_or(1, |text| text.parse().unwrap());
    let end = Instant::now() + Duration::from_secs(seconds);
    while Instant::now() < end {
        black_box(black_box([7u8; 32]).digest());
        black_box(widen(black_box(&[1u16; 500][..])));
        black_box(widen(black_box(&[1u32; 500][..])));
    }
}
