! Local arrays of 1.3 MB and 320 KB, which -fstack-arrays and -fopenmp put on the stack.
module solver
  implicit none
  private
  public :: step
contains
  subroutine sweep(n, u)
    integer, intent(in) :: n
    real(8), intent(inout) :: u(n,n)
    real(8) :: w(n,n)
    integer :: i, j
    w = u
    do j = 2, n-1
      do i = 2, n-1
        u(i,j) = 0.25d0*(w(i-1,j)+w(i+1,j)+w(i,j-1)+w(i,j+1)) + sin(w(i,j))*1d-3
      end do
    end do
  end subroutine
  subroutine smooth(n, u)
    integer, intent(in) :: n
    real(8), intent(inout) :: u(n,n)
    real(8) :: t(40000)
    integer :: i, k
    do k = 1, 10
    do i = 1, 40000
      t(i) = sqrt(abs(u(mod(i,n)+1, k))+i)
    end do
    u(1,1) = u(1,1) + sum(t)*1d-12
    end do
  end subroutine
  subroutine step(n, u)
    integer, intent(in) :: n
    real(8), intent(inout) :: u(n,n)
    integer :: i, j
    call sweep(n,u)
    call smooth(n,u)
    call sweep(n,u)
    call smooth(n,u)
    !$omp parallel do
    do j = 1, n
      do i = 1, n
        u(i,j) = cos(u(i,j))
      end do
    end do
  end subroutine
end module
program main
  use solver
  real(8), allocatable :: u(:,:)
  integer :: k
  allocate(u(400,400)); u = 1
  do k = 1, 300
    call step(400,u)
  end do
  print *, u(5,5)
end
