<!-- The jars that Spark needs for Delta. Their version is that of delta-spark in requirements.txt.
     Those for S3 have the version of the Hadoop in pyspark. -->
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
    <dependency>
      <groupId>org.apache.hadoop</groupId>
      <artifactId>hadoop-aws</artifactId>
      <version>3.4.2</version>
    </dependency>
  </dependencies>
</project>
