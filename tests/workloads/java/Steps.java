import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.util.zip.CRC32;

/**
 * The thread "stepped" makes every kind of call between two stops. A call's line has the callee's
 * name, which is all that the test knows. Methods named slow* are never compiled, and those named
 * apart* are never inlined.
 */
public class Steps extends Thread implements Native.Callee {
    interface Shape {
        long apartArea(long value);
    }

    abstract static class Base implements Shape {
        abstract long apartSide(long value);
    }

    static class A extends Base {
        public long apartArea(long value) { return value + 1; }
        long apartSide(long value) { return value + 2; }
    }

    static class B extends Base {
        public long apartArea(long value) { return value + 3; }
        long apartSide(long value) { return value + 4; }
    }

    static class C extends Base {
        public long apartArea(long value) { return value + 5; }
        long apartSide(long value) { return value + 6; }
    }

    static final Base[] BASES = {new A(), new B(), new C()};
    static final Shape[] SHAPES = {new A(), new B(), new C()};
    static final byte[] FROM = new byte[300], TO = new byte[300];
    static final CRC32 CRC = new CRC32();
    static final RuntimeException FAULT = new RuntimeException();
    static final Object LOCK = new Object();
    static MethodHandle handle;
    static volatile long sum;
    static Object kept;
    static volatile boolean awaitsSafepoint, isPolling;

    static long apartLeaf(long value) {
        return value * 3;
    }

    static long inlined(long value) {
        return apartLeaf(value) + 1;
    }

    static long apartMany(long a, long b, long c, long d, long e, long f, long g, double h) {
        return inlined(a + b + c + d + e + f + g + (long) h);
    }

    static synchronized long slowMany(long a, long b, long c, long d, long e, long f, long g) {
        long one = a + b, two = c + d, three = e + f + g;
        return apartMany(one, two, three, a, b, c, d, 1.5) + slowLeaf();
    }

    static long slowLeaf() {
        return 1;
    }

    static long apartAdapters(long value) {
        return slowMany(value, 2, 3, 4, 5, 6, 7) + slowLeaf();
    }

    static long apartDispatch(long value) {
        for (int i = 0; i < BASES.length; i++) {
            value += BASES[i].apartSide(value);
            value += SHAPES[i].apartArea(value);
        }
        return value;
    }

    static long apartStubs(long value) {
        System.arraycopy(FROM, (int) value & 7, TO, 0, 200 + ((int) value & 7));
        CRC.update(TO, 0, 100);
        return (long) Math.log(value & 255) + System.nanoTime();
    }

    static long apartObjects(long value) {
        synchronized (LOCK) {
            kept = new long[(int) value & 7];
        }
        return kept instanceof Comparable ? 1 : 2;
    }

    static long apartThrow() {
        throw FAULT;
    }

    static long apartPassOn() {
        return apartThrow() + 1;
    }

    static long apartCatch() {
        try {
            return apartPassOn();
        } catch (RuntimeException fault) {
            return 1;
        }
    }

    static long apartHandle(long value) throws Throwable {
        return (long) handle.invokeExact(value); // apartLeaf()
    }

    /** The main thread asks for a safepoint meanwhile, so that a poll takes a signal. */
    static long apartPoll() {
        long count = 0;
        for (long i = 0; i < 3 | awaitsSafepoint; i++) {
            isPolling = awaitsSafepoint;
            count += i;
        }
        return count;
    }

    @Override
    public long calledBack(long value) {
        return apartLeaf(value);
    }

    long apartAll(long value) throws Throwable {
        value += apartAdapters(value);
        value += apartDispatch(value);
        value += apartStubs(value);
        value += apartObjects(value);
        value += apartCatch();
        value += apartHandle(value);
        return Native.callBack(this, value);
    }

    /** Its frame pointer is the one that compiled code leaves in place. */
    long slowRound() throws Throwable {
        return apartAll(sum) + apartPoll();
    }

    @Override
    public void run() {
        try {
            handle = MethodHandles.lookup().findStatic(
                Steps.class, "apartLeaf", MethodType.methodType(long.class, long.class));
            for (int i = Integer.getInteger("rounds"); i > 0; i--)
                sum = slowRound();
            awaitsSafepoint = Boolean.getBoolean("safepoint");
            Native.stop();
            sum = slowRound();
            Native.stop();
        } catch (Throwable fault) {
            fault.printStackTrace();
            System.exit(1);
        }
    }

    public static void main(String[] arguments) throws Exception {
        Thread thread = new Steps();
        thread.setName("stepped");
        thread.start();
        while (thread.isAlive() && !isPolling)
            Thread.sleep(5);
        Thread.getAllStackTraces();
        awaitsSafepoint = false;
    }
}
