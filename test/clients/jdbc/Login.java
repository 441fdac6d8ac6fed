import java.sql.*;

/** Logs in with each URL, and prints the one value of table t or the SQLSTATE. */
public class Login {
    public static void main(String[] urls) {
        for (String url : urls) {
            try (Connection conn = DriverManager.getConnection(url)) {
                ResultSet rows = conn.createStatement().executeQuery("SELECT n FROM t");
                rows.next();
                System.out.println(rows.getInt(1));
            } catch (SQLException e) {
                System.out.println(e.getSQLState());
            }
        }
    }
}
