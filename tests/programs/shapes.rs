mod geometry {
    #[inline(never)]
    pub fn build_mesh() -> Vec<u8> {
        Vec::with_capacity(12345)
    }
}

fn main() {
    println!("{}", std::hint::black_box(geometry::build_mesh()).capacity());
}
