// The register's rows, as named views of the lists that the server sends. Copying 10,000 into objects is slow.

export function rowsOf({ columns, grades }, lists, gone) {
  const severe = new Set(grades.names.slice(grades.names.indexOf(grades.severe_from)));
  class Row {
    constructor(values) {
      this.values = values;
      this.gone = gone;
    }

    get severe() {
      return severe.has(this.grade) && this.review !== "rejected";
    }
  }
  columns.forEach((name, at) => {
    Object.defineProperty(Row.prototype, name, {
      get() {
        return this.values[at];
      },
      set(value) {
        this.values[at] = value;
      },
    });
  });
  return lists.map((values) => new Row(values));
}
