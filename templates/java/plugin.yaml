name: "__NAME__"
version: 0.1.0
sdk: java
build: [mvn, -q, -B, -Dmaven.test.skip, package]
command: [java, -jar, target/plugin.jar]
permissions: []
