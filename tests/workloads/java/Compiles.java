import javax.tools.ToolProvider;

/** Runs javac with its arguments, over and over. */
public class Compiles {
    public static void main(String[] arguments) {
        while (ToolProvider.getSystemJavaCompiler().run(null, null, null, arguments) == 0) {}
    }
}
