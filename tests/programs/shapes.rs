mod geometry {
    #[inline(never)]
    pub fn build_mesh() -> Vec<u8> {
        Vec::with_capacity(12345)
    }
}

fn main() {
    let mesh = geometry::build_mesh();
    // Printing the address keeps the allocation from being optimised away.
    println!("{:p} {}", mesh.as_ptr(), mesh.capacity());
}
