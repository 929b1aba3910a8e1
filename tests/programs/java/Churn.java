import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;

/** Loads, runs and unloads two classes in turn, so that each takes addresses that the other had. */
public class Churn {
    public static class Small implements Runnable {
        public void run() {
            ByteBuffer.allocateDirect(1000);
        }
    }

    public static class Large implements Runnable {
        public void run() {
            ByteBuffer.allocateDirect(2008);
        }
    }

    public static void main(String[] arguments) throws Exception {
        for (int turn = 0; turn < 120; turn++) {
            String name = turn % 2 == 0 ? "Churn$Small.class" : "Churn$Large.class";
            byte[] code = Files.readAllBytes(Path.of(arguments[0], name));
            Class<?> loaded = new ClassLoader() {
                Class<?> define() {
                    return defineClass(null, code, 0, code.length);
                }
            }.define();
            Runnable work = (Runnable) loaded.getConstructor().newInstance();
            for (int i = 0; i < 600; i++) work.run();
            if (turn % 3 == 0) System.gc();
        }
    }
}
