// Leaks while it allocates and frees much more. usage: heap_leak ROUNDS REQUESTS
// It is driven as heap.c is.
use std::io::{stdin, Read};
use std::{env, ptr, thread, time::Duration};

static mut SINK: *const u8 = ptr::null();

fn show(bytes: &[u8]) {
    unsafe { ptr::write_volatile(ptr::addr_of_mut!(SINK), bytes.as_ptr()) }
}

#[inline(never)]
fn churn(requests: usize) {
    for size in 0..requests {
        show(&vec![1u8; 64 + size]);
    }
}

#[inline(never)]
fn leak() {
    show(vec![1u8; 4000].leak());
}

fn main() {
    let numbers: Vec<usize> = env::args().skip(1).map(|word| word.parse().unwrap()).collect();
    let rounds = numbers[0];

    println!("ready");
    stdin().read_line(&mut String::new()).unwrap();
    for _ in 0..rounds {
        churn(numbers[1]);
        leak();
        thread::sleep(Duration::from_millis(1));
    }
    println!("leak {0} {1} {0}", 4000 * rounds, rounds);
    stdin().read_to_end(&mut Vec::new()).unwrap();
}
