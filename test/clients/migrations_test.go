//go:build clients

package clients

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// quickJava gives up the optimizing compiler, which costs a short program more time than it saves.
const quickJava = "-XX:TieredStopAtLevel=1"

func (c *client) classPath() string {
	return filepath.Join(c.installed("JARS"), "*") + string(os.PathListSeparator) + "."
}

func TestPythonTools(t *testing.T) {
	for name, recipe := range map[string]string{"Django": "recipe.py", "Alembic": "recipe.py", "DuckDB": "recipe.sql"} {
		t.Run(name, func(t *testing.T) {
			c := start(t, name)
			c.copy(strings.ToLower(name))
			c.write(recipe, c.recipe)
			c.run(filepath.Join(c.installed("VENV"), "bin", "python"), "check.py")
		})
	}
}

func TestFlyway(t *testing.T) {
	c := start(t, "Flyway")
	c.copy("flyway")
	c.write("Check.java", strings.Replace(c.read("Check.java"), "Flyway flyway = recipe();", c.recipe, 1))
	c.run(c.program("java"), quickJava, "-cp", c.classPath(), "Check.java")
}

func TestHibernate(t *testing.T) {
	c := start(t, "Hibernate")
	c.copy("hibernate")
	c.write("hibernate.properties", c.recipe)
	// Hibernate loads entities by name, so they must be on the class path.
	c.run(c.program("javac"), "-J"+quickJava, "-proc:none", "-cp", c.classPath(), "Check.java")
	c.run(c.program("java"), quickJava, "-cp", c.classPath(), "Check")
}
