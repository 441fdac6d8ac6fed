<!-- The jars that Spark needs for Delta. Their version is that of delta-spark in requirements.txt. -->
<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>deltad</groupId>
  <artifactId>spark-test</artifactId>
  <version>0</version>
  <dependencies>
    <dependency>
      <groupId>io.delta</groupId>
      <artifactId>delta-spark_4.1_2.13</artifactId>
      <version>4.4.1</version>
    </dependency>
  </dependencies>
</project>
