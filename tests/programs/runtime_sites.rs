// Allocates through the standard library, and in the program's own implementations of traits.
use std::collections::HashMap;

struct Table(usize);
trait Pad {
    fn pad(&self) -> Vec<u8>;
}

impl Clone for Table {
    #[inline(never)]
    fn clone(&self) -> Table {
        Table(keep(&Vec::<u8>::with_capacity(self.0)))
    }
}

impl Pad for String {
    #[inline(never)]
    fn pad(&self) -> Vec<u8> {
        let bytes = self.repeat(2).into_bytes();
        keep(&bytes);
        bytes
    }
}

fn keep(bytes: &Vec<u8>) -> usize {
    unsafe { std::ptr::read_volatile(&bytes.as_ptr()) as usize }
}

#[inline(never)]
fn build_index(count: u64) -> usize {
    let map: HashMap<u64, String> = (0..count).map(|key| (key, key)).map(|(key, _)| (key, String::new())).collect();
    map.len() + keep(&format!("{:5000}", count).into_bytes())
}

fn main() {
    let one = std::env::args().count();
    keep(&"x".repeat(3500 + one).pad());
    std::process::exit((Table(7000 + one).clone().0 + build_index(2000 * one as u64) == 0) as i32)
}
