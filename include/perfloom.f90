! SPDX-License-Identifier: MIT
!
! perfloom's regions, for Fortran 2003 and later. A compiled module serves only the compiler that
! made it, so compile this file with your program, and link with -lperfloom.
!
! Trailing blanks are no part of a name. Where `stat` is given, it gets 0 or a negative errno
! value, and perfloom_last_error() then says what went wrong. No call stops the program.
! perfloom.h has the whole contract of each. The procedures are recursive so that their variables
! are on the stack, and any number of threads can call them.
module perfloom
  use, intrinsic :: iso_c_binding
  implicit none
  private

  public :: perfloom_region_begin, perfloom_region_end, perfloom_region_clear
  public :: perfloom_regions_empty, perfloom_regions_dump, perfloom_dump_on_crash
  public :: perfloom_last_error

  interface
    ! Ends all open regions of the calling thread.
    subroutine perfloom_region_clear() bind(c, name="perfloom_region_clear")
    end subroutine

    integer(c_int) function c_region_begin(name) bind(c, name="perfloom_region_begin")
      import
      type(c_ptr), value :: name
    end function

    integer(c_int) function c_region_end(name) bind(c, name="perfloom_region_end")
      import
      type(c_ptr), value :: name
    end function

    logical(c_bool) function c_regions_empty() bind(c, name="perfloom_regions_empty")
      import
    end function

    integer(c_int) function c_regions_dump(fd) bind(c, name="perfloom_regions_dump")
      import
      integer(c_int), value :: fd
    end function

    integer(c_int) function c_dump_on_crash() bind(c, name="perfloom_dump_on_crash")
      import
    end function

    type(c_ptr) function c_last_error() bind(c, name="perfloom_last_error")
      import
    end function

    integer(c_size_t) function c_strlen(text) bind(c, name="strlen")
      import
      type(c_ptr), value :: text
    end function
  end interface

  ! The library keeps 1024 bytes of a name. One more tells it that a name is longer.
  integer, parameter :: longest_name = 1025

contains

  ! Opens a region inside the innermost one.
  recursive subroutine perfloom_region_begin(name, stat)
    character(*), intent(in) :: name
    integer, intent(out), optional :: stat
    character(kind=c_char), target :: text(longest_name + 1)

    call terminate(name, text)
    call give(c_region_begin(c_loc(text)), stat)
  end subroutine

  ! Ends the innermost region. With another one's name it fails, and the stack is kept.
  recursive subroutine perfloom_region_end(name, stat)
    character(*), intent(in), optional :: name
    integer, intent(out), optional :: stat
    character(kind=c_char), target :: text(longest_name + 1)

    if (present(name)) then
      call terminate(name, text)
      call give(c_region_end(c_loc(text)), stat)
    else
      call give(c_region_end(c_null_ptr), stat)
    end if
  end subroutine

  ! Whether no thread of this process has an open region.
  recursive logical function perfloom_regions_empty()
    perfloom_regions_empty = logical(c_regions_empty())
  end function

  ! Writes every thread's open regions to standard error.
  recursive subroutine perfloom_regions_dump(stat)
    integer, intent(out), optional :: stat

    call give(c_regions_dump(2_c_int), stat)
  end subroutine

  ! From now on a crash writes the open regions to standard error.
  recursive subroutine perfloom_dump_on_crash(stat)
    integer, intent(out), optional :: stat

    call give(c_dump_on_crash(), stat)
  end subroutine

  ! The cause of the calling thread's last failure.
  recursive function perfloom_last_error() result(message)
    character(:), allocatable :: message
    character(kind=c_char), pointer :: text(:)
    integer :: i

    call c_f_pointer(c_last_error(), text, [c_strlen(c_last_error())])
    allocate(character(size(text)) :: message)
    do i = 1, size(text)
      message(i:i) = text(i)
    end do
  end function

  ! Makes a C string. trim() and // would allocate one at every mark.
  recursive subroutine terminate(name, text)
    character(*), intent(in) :: name
    character(kind=c_char), intent(out) :: text(longest_name + 1)
    integer :: i, length

    length = min(len_trim(name), longest_name)
    do i = 1, length
      text(i) = name(i:i)
    end do
    text(length + 1) = c_null_char
  end subroutine

  recursive subroutine give(code, stat)
    integer(c_int), intent(in) :: code
    integer, intent(out), optional :: stat

    if (present(stat)) stat = int(code)
  end subroutine

end module
