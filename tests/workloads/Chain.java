/** Spends its time in outer -> middle -> inner, until its input ends. */
public class Chain {
    static volatile long sum;

    static long inner(long value) {
        for (int i = 0; i < 3000; i++)
            value = value * 31 + (value >> 7) + i;
        return value;
    }

    static long middle(long value) {
        return inner(value) + 1;
    }

    static long outer(long value) {
        return middle(value) + 1;
    }

    public static void main(String[] arguments) throws Exception {
        Thread busy = new Thread(() -> {
            for (int round = 0;; round++) {
                sum = outer(sum);
                if (round == 50000)
                    System.out.println("ready");
            }
        }, "busy");
        busy.setDaemon(true);
        busy.start();
        System.in.read();
    }
}
