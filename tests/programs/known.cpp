// Uses every operator new and delete with sizes of its own, all inside shapes::work().
#include "scenario.h"

#include <new>

namespace shapes
{
CALLED static void *kept(void *block)
{
    KEEP(block);
    return block;
}

CALLED void work()
{
    const std::align_val_t wide{128};
    operator delete(kept(operator new(0)));
    operator delete(kept(operator new(2001)));
    operator delete[](kept(operator new[](2002)));
    operator delete (kept(operator new(2003)), size_t{2003});
    operator delete[](kept(operator new[](2004)), size_t{2004});
    operator delete(kept(operator new(2005, std::nothrow)), std::nothrow);
    operator delete[](kept(operator new[](2006, std::nothrow)), std::nothrow);
    operator delete(kept(operator new(2007, wide)), wide);
    operator delete[](kept(operator new[](2008, wide)), wide);
    operator delete (kept(operator new(2009, wide)), size_t{2009}, wide);
    operator delete[](kept(operator new[](2010, wide)), size_t{2010}, wide);
    operator delete(kept(operator new(2011, wide, std::nothrow)), wide, std::nothrow);
    void *aligned = kept(operator new[](2012, wide, std::nothrow));
    CHECK(reinterpret_cast<size_t>(aligned) % 128 == 0);
    operator delete[](aligned, wide, std::nothrow);
}
} // namespace shapes

int main()
{
    shapes::work();
    puts("done");
}
