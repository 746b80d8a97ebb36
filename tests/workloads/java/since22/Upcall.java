import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;

/** A case of Stops.java, in a method that qsort calls through the foreign function interface. */
public class Upcall {
    static int compare(MemorySegment left, MemorySegment right) {
        return (int) Stops.apartOuter(0);
    }

    public static void sort() throws Throwable {
        Linker linker = Linker.nativeLinker();
        MethodHandle qsort = linker.downcallHandle(linker.defaultLookup().find("qsort").get(),
            FunctionDescriptor.ofVoid(ADDRESS, JAVA_LONG, JAVA_LONG, ADDRESS));
        FunctionDescriptor type = FunctionDescriptor.of(JAVA_INT, ADDRESS, ADDRESS);
        MethodHandle compare =
            MethodHandles.lookup().findStatic(Upcall.class, "compare", type.toMethodType());
        qsort.invokeExact(
            Arena.global().allocate(8), 2L, 4L, linker.upcallStub(compare, type, Arena.global()));
    }
}
