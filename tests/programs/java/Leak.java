import java.lang.management.ManagementFactory;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;

/** Keeps direct buffers: 20,000,000 bytes from a method that runs once, and 30,000,000 from a hot one. */
public class Leak {
    static final List<ByteBuffer> kept = new ArrayList<>();

    static void cold() {
        kept.add(ByteBuffer.allocateDirect(20_000_000));
    }

    static void hot() {
        kept.add(ByteBuffer.allocateDirect(3000));
    }

    public static void main(String[] arguments) throws Exception {
        cold();
        for (int i = 0; i < 10_000; i++) hot();
        if (arguments.length == 0) return;
        if (arguments[0].equals("kill")) {
            new ProcessBuilder("sh", "-c", "kill -9 $PPID").start().waitFor();
            Thread.sleep(60_000);
        }
        System.out.println(ManagementFactory.getRuntimeMXBean().getInputArguments());
        System.getenv().keySet().stream().filter(name -> name.contains("JAVA")).sorted().forEach(System.out::println);
    }
}
