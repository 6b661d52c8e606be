needs: [mvn, java]
build:
  - [mvn, -q, -B, -f, "{root}/sdk-java", package]
  - [
      javac,
      -J-XX:TieredStopAtLevel=1,
      -encoding,
      UTF-8,
      -d,
      "{out}",
      Driver.java,
      Members.java,
      Messages.java,
      Reference.java,
    ]
plugin: { command: [java, -XX:TieredStopAtLevel=1, -XX:+UseSerialGC, conformance.Reference] }
driver: [java, -XX:TieredStopAtLevel=1, -XX:+UseSerialGC, conformance.Driver]
env:
  CLASSPATH: "{out}:{root}/sdk-java/target/tenon-sdk.jar:{root}/sdk-java/target/lib/*"
  MAVEN_OPTS: -XX:TieredStopAtLevel=1 -XX:+UseSerialGC
