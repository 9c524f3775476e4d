// Parses, translates and prints regular expressions with the regex-syntax crate.
use regex_syntax::ast::parse::Parser;
use regex_syntax::hir::literal::Literals;
use regex_syntax::hir::translate::Translator;
use std::collections::{BTreeMap, HashMap};

const PATTERNS: [&str; 5] = [
    r"(?P<year>[0-9]{4})-(?P<month>0[1-9]|1[0-2])-(?P<day>[0-3][0-9])",
    r"^(https?|ftp)://([^/:]+)(:[0-9]+)?(/[a-z0-9._~%-]*)*$",
    r"(?x) (foo|bar|baz)+ # a comment
      [[:alpha:]&&[^aeiou]]{2,5}?",
    r"(?-u)(?i)select|insert|update[\x20\t]+(\w+)",
    r"[a-z0-9.+-]+@([a-z0-9-]+\.)+[a-z]{2,}",
];

fn main() {
    let mut trees = HashMap::new();
    let mut prefixes = BTreeMap::new();
    for i in 0..200 {
        let pattern = format!("{}|x{}", PATTERNS[i % PATTERNS.len()], i);
        let ast = Parser::new().parse(&pattern).unwrap();
        let hir = Translator::new().translate(&pattern, &ast).unwrap();
        prefixes.insert(hir.to_string(), Literals::prefixes(&hir));
        trees.insert(pattern, (ast.clone(), hir.clone()));
    }
    println!("{} {}", trees.len(), prefixes.len());
}
