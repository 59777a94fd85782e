package testserver

import (
	"fmt"
	"os"
	"time"
)

const tomcatHome = "/usr/share/tomcat10"

// TomcatThreads runs Tomcat with that many threads and that acceptCount. The count limits only
// the connections that it has yet to accept, and it accepts thousands, so its queue has no limit.
func TomcatThreads(threads, acceptCount int, serviceTime time.Duration) Program {
	return tomcat("", fmt.Sprintf(`maxThreads="%d" minSpareThreads="%[1]d" acceptCount="%d"`, threads, acceptCount), serviceTime)
}

// TomcatExecutor runs Tomcat with an executor, which closes the connection of a request that finds its queue full.
func TomcatExecutor(threads, slots int, serviceTime time.Duration) Program {
	executor := fmt.Sprintf(`<Executor name="workers" maxThreads="%d" minSpareThreads="%[1]d" maxQueueSize="%d"/>`, threads, slots)
	return tomcat(executor, `executor="workers"`, serviceTime)
}

// tomcat serves a page that sleeps. It is compiled before the port opens, and not by the first request.
func tomcat(executor, connector string, serviceTime time.Duration) Program {
	p := Program{name: "java", args: []string{
		"-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-XX:-UsePerfData", // a quick start, and nothing left in /tmp
		"-Dcatalina.home=" + tomcatHome, "-Dcatalina.base=${dir}", "-Djava.util.logging.config.file=${dir}/conf/logging.properties",
		"-cp", tomcatHome + "/bin/bootstrap.jar:" + tomcatHome + "/bin/tomcat-juli.jar", "org.apache.catalina.startup.Bootstrap", "start",
	}, files: map[string]string{
		"conf/server.xml": fmt.Sprintf(`
<Server port="-1">
	<Service name="Catalina">
		%s
		<Connector address="127.0.0.1" port="${port}" bindOnInit="false" maxKeepAliveRequests="-1" %s/>
		<Engine name="Catalina" defaultHost="localhost">
			<Host name="localhost" appBase="webapps" autoDeploy="false"/>
		</Engine>
	</Service>
</Server>`, executor, connector),
		// Each rejection would log a stack trace.
		"conf/logging.properties": "handlers=java.util.logging.ConsoleHandler\n.level=SEVERE\n",
		"conf/context.xml":        `<Context><JarScanner scanClassPath="false"/></Context>`,
		"webapps/ROOT/WEB-INF/web.xml": `
<web-app>
	<servlet>
		<servlet-name>work</servlet-name>
		<servlet-class>org.apache.jasper.servlet.JspServlet</servlet-class>
		<init-param><param-name>jspFile</param-name><param-value>/work.jsp</param-value></init-param>
		<init-param><param-name>development</param-name><param-value>false</param-value></init-param>
		<load-on-startup>1</load-on-startup>
	</servlet>
	<servlet-mapping><servlet-name>work</servlet-name><url-pattern>/</url-pattern></servlet-mapping>
</web-app>`,
		"webapps/ROOT/work.jsp": fmt.Sprintf(`<%%@ page session="false" %%><%% Thread.sleep(%d); %%>ok`, serviceTime.Milliseconds()),
	}}
	if _, err := os.Stat(tomcatHome + "/bin/bootstrap.jar"); err != nil {
		p.missing = fmt.Errorf("tomcat10 is %w", ErrMissing)
	}
	return p
}
