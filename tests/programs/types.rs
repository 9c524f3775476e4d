// Allocations in Rust whose types are known. test_types.py reads the lists between bars, as for types.h.
#![allow(dead_code)]
use std::collections::{BTreeMap, BTreeSet, BinaryHeap, HashMap, HashSet, LinkedList, VecDeque};
use std::rc::Rc;
use std::sync::Arc;

extern "C" {
    fn spall_set_task(task: usize);
}

#[derive(Clone, Default)]
struct Point {
    x: f64,
    y: f64,
}
// As large as a Point.
#[derive(Clone, Default)]
struct Span {
    start: u64,
    end: u64,
}
enum Tree {
    Leaf(u32),
    Pair(Box<Tree>, Box<Tree>),
}
trait Shape {
    fn area(&self) -> f64;
}
impl Shape for Point {
    fn area(&self) -> f64 {
        self.x * self.y
    }
}

static TWELVE: usize = 12;
static mut KEPT: usize = 0;

fn twelve() -> usize {
    unsafe { std::ptr::read_volatile(&TWELVE) }
}

// Makes a value escape.
fn keep<T>(value: T) {
    unsafe { std::ptr::write_volatile(std::ptr::addr_of_mut!(KEPT), &value as *const T as usize) };
    unsafe { spall_set_task(0) };
}

macro_rules! SITE {
    ($name:ident, $types:expr) => {
        unsafe { spall_set_task(line!() as usize) };
        $name();
    };
}
macro_rules! TRAP {
    ($name:ident, $types:expr) => {
        SITE!($name, $types)
    };
}

#[inline(never)]
fn boxed() {
    keep(Box::new(Point::default()));
}

#[inline(never)]
fn boxed_enum() {
    keep(Tree::Pair(Box::new(Tree::Leaf(1)), Box::new(Tree::Leaf(2))));
}

#[inline(never)]
fn boxed_trait() {
    keep::<Box<dyn Shape>>(Box::new(Point { x: 1.0, y: 2.0 }));
}

#[inline(never)]
fn reserved() {
    keep(Vec::<Point>::with_capacity(twelve()));
}

#[inline(never)]
fn pushed() {
    let mut points = Vec::new();
    for _ in 0..twelve() {
        points.push(Point::default());
    }
    keep(points);
}

#[inline(never)]
fn pushed_other() {
    let mut spans = Vec::new();
    for _ in 0..twelve() / 2 {
        spans.push(Span::default());
    }
    keep(spans);
}

#[inline(never)]
fn collected() {
    keep((0..twelve() as u32).collect::<Vec<_>>());
}

#[inline(never)]
fn zeroed() {
    keep(vec![0u16; twelve()]);
}

#[inline(never)]
fn listed() {
    keep(vec![1i64, 2, twelve() as i64]);
}

#[inline(never)]
fn bytes() {
    keep(Vec::<u8>::with_capacity(twelve()));
}

#[inline(never)]
fn text() {
    keep(String::from("some text"));
}

#[inline(never)]
fn formatted() {
    keep(format!("{} and {}", twelve(), twelve()));
}

#[inline(never)]
fn nested() {
    let words = vec![String::from("word"); twelve()];
    keep(words.clone());
}

#[inline(never)]
fn counted() {
    keep(Rc::new(Point::default()));
}

#[inline(never)]
fn shared() {
    keep(Arc::new(Span { start: 1, end: 2 }));
}

#[inline(never)]
fn counted_text() {
    keep(Rc::<str>::from("some text"));
}

#[inline(never)]
fn queued() {
    // Older releases add a spare slot, and round up to a power of two.
    let mut queue = VecDeque::with_capacity(1);
    queue.push_back(twelve() as i32);
    keep(queue);
}

#[inline(never)]
fn heaped() {
    let mut heap = BinaryHeap::new();
    heap.push(twelve() as i16);
    keep(heap);
}

#[inline(never)]
fn linked() {
    let mut list = LinkedList::new();
    list.push_back(Point::default());
    keep(list);
}

#[inline(never)]
fn hashed() {
    let mut map = HashMap::new();
    for i in 0..twelve() {
        map.insert(i as u32, Point::default());
    }
    keep(map);
}

#[inline(never)]
fn hashed_set() {
    keep((0..twelve() as u64).collect::<HashSet<_>>());
}

#[inline(never)]
fn sorted() {
    let mut map = BTreeMap::new();
    for i in 0..twelve() {
        map.insert(i as u32, Point::default());
    }
    keep(map);
}

#[inline(never)]
fn sorted_set() {
    let mut set = BTreeSet::new();
    set.insert(twelve() as u64);
    keep(set);
}

// The compiler folds this function's instances for Point and Span into one.
#[inline(never)]
fn with_room<T>(count: usize) -> Vec<T> {
    Vec::with_capacity(count)
}

#[inline(never)]
fn folded_first() {
    let points = with_room::<Point>(twelve());
    keep(points);
}

#[inline(never)]
fn folded_second() {
    let spans = with_room::<Span>(twelve() + 1);
    keep(spans);
}

#[inline(never)]
fn folded_map_first() {
    let mut points = BTreeMap::new();
    points.insert(twelve() as u16, Point::default());
    keep(points);
}

#[inline(never)]
fn folded_map_second() {
    let mut spans = BTreeMap::new();
    spans.insert(twelve() as u16 + 1, Span::default());
    keep(spans);
}

#[inline(never)]
fn either(is_point: bool) {
    if is_point {
        keep(Box::new(Point::default()));
    } else {
        keep(Box::new(Span::default()));
    }
}

fn merged_first() {
    either(twelve() > 0);
}

fn merged_second() {
    either(twelve() == 0);
}

// The block is made for the iterator, not by the Vec whose frames are on the stack.
#[inline(never)]
fn raw_inside_collect() {
    let mut blocks = Vec::with_capacity(1);
    let layout = std::alloc::Layout::from_size_align(64, 8).unwrap();
    blocks.extend((0..twelve() / 12).map(|_| unsafe { std::alloc::alloc(layout) } as usize));
    keep(blocks);
}

fn main() {
    SITE!(boxed, "types::Point");
    SITE!(boxed_enum, "types::Tree");
    SITE!(boxed_trait, "types::Point");
    SITE!(reserved, "types::Point[12]");
    SITE!(pushed, "types::Point[4] | types::Point[8] | types::Point[16]");
    SITE!(pushed_other, "types::Span[4] | types::Span[8]");
    SITE!(collected, "u32[12]");
    SITE!(zeroed, "u16[12]");
    // In older releases, vec![] has no generic frame.
    TRAP!(listed, "i64[3]");
    SITE!(bytes, "u8[]");
    SITE!(text, "str");
    SITE!(formatted, "str");
    SITE!(nested, "String[12] | str");
    SITE!(counted, "types::Point");
    SITE!(shared, "types::Span");
    SITE!(counted_text, "str");
    TRAP!(queued, "i32[1] | i32[2]");
    SITE!(heaped, "i16[4]");
    SITE!(linked, "LinkedList<types::Point> node");
    SITE!(hashed, "HashMap<u32, types::Point> table");
    SITE!(hashed_set, "HashSet<u64> table");
    SITE!(sorted, "BTreeMap<u32, types::Point> node");
    SITE!(sorted_set, "BTreeSet<u64> node");
    TRAP!(folded_first, "types::Point[12]");
    TRAP!(folded_second, "types::Span[13]");
    TRAP!(folded_map_first, "BTreeMap<u16, types::Point> node");
    TRAP!(folded_map_second, "BTreeMap<u16, types::Span> node");
    TRAP!(merged_first, "types::Point");
    TRAP!(merged_second, "types::Span");
    TRAP!(raw_inside_collect, "usize[1]");
}
