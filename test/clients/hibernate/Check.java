import jakarta.persistence.*;
import java.math.BigDecimal;
import java.time.Instant;
import java.util.*;
import org.hibernate.SessionFactory;
import org.hibernate.annotations.*;
import org.hibernate.cfg.Configuration;
import org.hibernate.exception.ConstraintViolationException;
import org.hibernate.tool.schema.spi.SchemaManagementException;
import org.hibernate.type.SqlTypes;

public class Check {
  enum State { NEW, SENT, DONE }

  @Entity(name = "Customer")
  static class Customer {
    @Id @GeneratedValue(strategy = GenerationType.IDENTITY) Long id;
    @Column(length = 20, nullable = false, unique = true) String name;
    @Version int version;
    UUID token = UUID.randomUUID();
    @ElementCollection Set<String> tags = new HashSet<>();
  }

  @Entity(name = "Sale")
  static class Sale {
    @Id @GeneratedValue Long id;
    @ManyToOne(optional = false) @OnDelete(action = OnDeleteAction.CASCADE) Customer customer;
    @Enumerated @JdbcTypeCode(SqlTypes.NAMED_ENUM) State state = State.NEW;
    @Enumerated(EnumType.STRING) State wanted = State.DONE;
    @Column(precision = 8, scale = 2) BigDecimal total;
    Instant placed = Instant.now();
    int[] sizes = {1, 2};
    byte[] receipt;
    double weight;
  }

  static SessionFactory open(String action) {
    return new Configuration().addAnnotatedClass(Customer.class).addAnnotatedClass(Sale.class)
        .setProperty("hibernate.hbm2ddl.auto", action).buildSessionFactory();
  }

  static Customer customer(String name) {
    Customer customer = new Customer();
    customer.name = name;
    customer.tags.add("new");
    return customer;
  }

  public static void main(String[] args) throws Exception {
    try (SessionFactory factory = open("create-only")) {
      factory.getSchemaManager().validate();
      factory.inTransaction(session -> session.createNativeMutationQuery("ALTER TABLE Sale DROP COLUMN receipt").executeUpdate());
    }
    try {
      open("validate");
      throw new AssertionError("a missing column was not noticed");
    } catch (SchemaManagementException e) {
      same(true, e.getMessage().contains("receipt"));
    }
    open("update").close();

    try (SessionFactory factory = open("validate")) {
      factory.inTransaction(session -> {
        Customer ann = customer("Ann");
        session.persist(ann);
        for (int i = 1; i <= 3; i++) {
          Sale sale = new Sale();
          sale.customer = ann;
          sale.total = BigDecimal.valueOf(i);
          session.persist(sale);
        }
      });
      try {
        factory.inTransaction(session -> List.of("Bo", "Ann").forEach(name -> session.persist(customer(name))));
        throw new AssertionError("a name was accepted twice");
      } catch (ConstraintViolationException e) {
        same("23505", e.getSQLState());
      }
      factory.inTransaction(session -> {
        Customer ann = session.createQuery("from Customer", Customer.class).setLockMode(LockModeType.PESSIMISTIC_WRITE).getSingleResult();
        ann.name = "Anne";
        same(1, session.createMutationQuery("update Sale set state = :state where total > 2").setParameter("state", State.SENT).executeUpdate());
        String spent = "select sum(s.total) from Sale s where s.customer.name = 'Anne' and s.state = NEW and 'new' member of s.customer.tags";
        same(new BigDecimal("3.00"), session.createQuery(spent, BigDecimal.class).getSingleResult());
        Sale second = session.createQuery("from Sale order by id", Sale.class).setFirstResult(1).setMaxResults(1).getSingleResult();
        same("2 [1, 2] 1", second.id + " " + Arrays.toString(second.sizes) + " " + ann.version);
        session.clear();
        session.createMutationQuery("delete from Customer").executeUpdate();
        same(0L, session.createQuery("select count(*) from Sale", Long.class).getSingleResult());
      });
      factory.getSchemaManager().drop(false);
      String tables = "SELECT tablename FROM pg_tables WHERE schemaname = current_schema()";
      same(List.of(), factory.fromSession(session -> session.createNativeQuery(tables, String.class).list()));
    }
  }

  static void same(Object want, Object got) {
    if (!want.equals(got)) throw new AssertionError("want " + want + ", got " + got);
  }
}
