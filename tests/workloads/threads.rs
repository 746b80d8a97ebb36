//! Burns in a thread, through a generic function and a closure.
//! usage: threads MILLISECONDS
use std::time::{Duration, Instant};

#[inline(never)]
fn spin<T: Default + AsMut<[u8]>>(round: u8) -> T {
    let mut state = T::default();
    for i in 0..100_000 {
        // SAFETY: the pointer comes from a reference.
        unsafe { std::ptr::write_volatile(&mut state.as_mut()[i % 32], round) };
    }
    state
}

#[inline(never)]
fn work(length: Duration) {
    let start = Instant::now();
    while start.elapsed() < length {
        spin::<[u8; 32]>(1);
    }
}

fn main() {
    let ms = std::env::args().nth(1).unwrap().parse().unwrap();
    let worker = std::thread::spawn(move || work(Duration::from_millis(ms)));
    worker.join().unwrap();
}
