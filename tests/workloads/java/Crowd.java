/** COUNT threads that sleep, one that waits for a monitor, and one that runs. usage: Crowd COUNT */
public class Crowd {
    static final Object LOCK = new Object();
    static volatile long rounds;

    static void doze() {
        try {
            Thread.sleep(Long.MAX_VALUE); // the line of the sleepers
        } catch (InterruptedException end) {
            return;
        }
    }

    static void takeLock() {
        synchronized (LOCK) {
            rounds = 0;
        }
    }

    static void spin() {
        for (;;)
            rounds++;
    }

    public static void main(String[] arguments) {
        for (int i = 0; i < Integer.parseInt(arguments[0]); i++)
            new Thread(null, Crowd::doze, "sleeper-" + i, 256 << 10).start();
        synchronized (LOCK) {
            new Thread(Crowd::takeLock, "locker").start();
            System.out.println("ready");
            spin();
        }
    }
}
