! A module procedure that uses an intrinsic, a contained procedure, an external one and the main program.
module grid
contains
  subroutine build(n)
    real(8), allocatable :: a(:), b(:, :)
    allocate(a(n))
    a = 1
    b = spread(a, 1, 50)
    b = cshift(b, 1)
    call inner()
  contains
    subroutine inner()
      character, allocatable :: c(:)
      allocate(c(7001))
    end subroutine
  end subroutine
end module

subroutine outside()
  character, allocatable :: c(:)
  allocate(c(7002))
end subroutine

program app
  use grid
  character, allocatable :: c(:)
  allocate(c(7003))
  call build(1000)
  call outside()
end program
