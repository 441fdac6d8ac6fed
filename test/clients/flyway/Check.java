import java.nio.file.*;
import java.sql.*;
import java.util.*;
import org.flywaydb.core.Flyway;
import org.flywaydb.core.api.FlywayException;

public class Check {
  public static void main(String[] args) throws Exception {
    Flyway flyway = recipe();
    flyway = Flyway.configure().configuration(flyway.getConfiguration()).locations("filesystem:sql").cleanDisabled(false).load();
    same(3, flyway.migrate().migrationsExecuted);
    same(0, flyway.migrate().migrationsExecuted);
    flyway.validate();
    same("2", flyway.info().current().getVersion().toString());
    same(List.of("Ann 6.50 1001"), rows(flyway, "SELECT concat_ws(' ', name, paid, invoice) FROM spending"));

    Path broken = Files.writeString(Path.of("sql/V3__broken.sql"),
        "ALTER TABLE customers DROP COLUMN rank; INSERT INTO orders (customer) VALUES (99);");
    flyway = Flyway.configure().configuration(flyway.getConfiguration()).load();
    try {
      flyway.migrate();
      throw new AssertionError("an orphan was accepted");
    } catch (FlywayException e) {
      same(true, e.getMessage().contains("23503"));
    }
    same(1, flyway.info().pending().length);
    same(List.of("12"), rows(flyway, "SELECT rank FROM customers"));
    Files.delete(broken);

    flyway = Flyway.configure().configuration(flyway.getConfiguration()).load();
    flyway.repair();
    flyway.clean();
    same(List.of(), rows(flyway, "SELECT relname FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace WHERE nspname = current_schema()"));
    same(3, flyway.migrate().migrationsExecuted);
  }

  static List<String> rows(Flyway flyway, String sql) throws SQLException {
    try (Connection conn = flyway.getConfiguration().getDataSource().getConnection()) {
      List<String> rows = new ArrayList<>();
      for (ResultSet result = conn.createStatement().executeQuery(sql); result.next(); ) rows.add(result.getString(1));
      return rows;
    }
  }

  static void same(Object want, Object got) {
    if (!want.equals(got)) throw new AssertionError("want " + want + ", got " + got);
  }
}
