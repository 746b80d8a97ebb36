/** See native.c. */
class Native {
    static {
        System.load(System.getProperty("java.class.path") + "/libnative.so");
    }

    interface Callee {
        long calledBack(long value);
    }

    /** Sends the process SIGSTOP. */
    static native void stop();

    static native long burn(long value, int rounds);

    static native long callBack(Callee callee, long value);
}
