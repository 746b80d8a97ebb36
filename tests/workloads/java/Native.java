/** See native.c. */
class Native {
    static final String FOLDER = System.getProperty("java.class.path").split(":")[0];

    static {
        System.load(FOLDER + "/libnative.so");
    }

    interface Callee {
        long calledBack(long value);
    }

    /** Sends the process SIGSTOP. */
    static native void stop();

    static native long burn(long value, int rounds);

    static native long callBack(Callee callee, long value);
}
