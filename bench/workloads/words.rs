// Indexes words with the collections of Rust's standard library.
use std::collections::{BTreeMap, HashMap};
use std::rc::Rc;

fn main() {
    let mut places: HashMap<String, Vec<usize>> = HashMap::new();
    let mut by_length: BTreeMap<usize, Rc<str>> = BTreeMap::new();
    let mut text = String::new();
    for i in 0..3000 {
        let word = format!("{}{}", "ab".repeat(i % 40), i % 7);
        text.push_str(&word);
        by_length.insert(word.len(), Rc::from(word.as_str()));
        places.entry(word).or_default().push(i);
    }
    let lengths: Vec<Box<usize>> = by_length.keys().map(|&length| Box::new(length)).collect();
    println!("{} {} {}", places.len(), lengths.len(), text.len());
}
