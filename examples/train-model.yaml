# Prepares data, trains four variants, picks the best model, reports on it and, once approved, deploys it.
#   dagwright run examples/train-model.yaml --approve
#   dagwright run examples/train-model.yaml --approve -p epochs=50    # `prepare` comes from the cache
# On a cluster, `deploy` needs the ServiceAccount of docs/resources.md.
apiVersion: dagwright.dev/v1alpha1
kind: TaskTemplate
metadata:
  name: best-model
spec:
  description: Picks the model file that has the best value of a metric.
  params:
    metric: {default: accuracy, schema: {enum: [accuracy, recall]}}
  task:
    outputs: [best.json]
    python:
      source: |
        import json, os, shutil
        from pathlib import Path

        def main(params):
            models = {path: json.loads(path.read_text()) for path in Path(os.environ["DAG_INPUTS"], "models").iterdir()}
            best = max(sorted(models), key=lambda path: models[path][params["metric"]])
            shutil.copy(best, Path(os.environ["DAG_OUTPUTS"], "best.json"))
            return models[best]
---
apiVersion: dagwright.dev/v1alpha1
kind: Dag
metadata:
  name: train-model
spec:
  params:
    rows: {default: 2000, schema: {type: integer, minimum: 100}}
    epochs: {default: 3, schema: {type: integer, minimum: 1}}
  results:
    accuracy: "{{ ti.xcom_pull('pick').accuracy }}"
  files:
    model.py: |
      import csv, html, json, math, tempfile
      from pathlib import Path

      from dagwright import File

      def read(path):
          with open(path) as file:
              return [([1.0, float(row["x"]), float(row["y"])], int(row["label"])) for row in csv.DictReader(file)]

      def predict(weights, features):
          return 1 / (1 + math.exp(-sum(w * x for w, x in zip(weights, features))))

      def saved(name, text):
          path = Path(tempfile.mkdtemp(), name)
          path.write_text(text)
          return File(path)

      def train(data, rate, epochs):
          weights, examples = [0.0, 0.0, 0.0], read(data / "train.csv")
          for features, label in examples * epochs:
              error = label - predict(weights, features)
              weights = [w + rate * error * x for w, x in zip(weights, features)]
          hits = [(label, round(predict(weights, features)) == label) for features, label in read(data / "test.csv")]
          accuracy = sum(hit for _, hit in hits) / len(hits)
          recall = sum(hit for label, hit in hits if label) / sum(label for label, _ in hits)
          return saved("model.json", json.dumps({"rate": rate, "weights": weights, "accuracy": accuracy, "recall": recall}))

      def report(models, best):
          found = [json.loads(model.read_text()) for model in models]
          rows = "".join(f"<tr><td>{each['rate']}<td>{each['accuracy']:.1%}<td>{each['recall']:.1%}" for each in found)
          title = html.escape(f"The best rate is {best['rate']}")
          return saved("report.html", f"<h1>{title}</h1><table><tr><th>Rate<th>Accuracy<th>Recall{rows}</table>")
  tasks:
    - name: prepare
      cache: {key: "{{ params.rows }}"}
      outputs: [data]
      script: |
        mkdir "$DAG_OUTPUTS/data" && cd "$DAG_OUTPUTS/data"
        echo x,y,label | tee train.csv > test.csv
        awk 'BEGIN {
          srand(1)
          for (i = 0; i < {{ params.rows }}; i++) {
            x = rand(); y = rand()
            print x "," y "," (2 * x + y + rand() / 2 > 2) >> (i % 5 ? "train.csv" : "test.csv")
          }
        }'
    - name: train
      dependsOn: [prepare]
      expand: {rate: [0.001, 0.01, 0.1, 0.5]}
      python:
        file: model.py
        function: train
        kwargs: {data: "{{ ti.xcom_pull('prepare', key='data') }}", epochs: "{{ params.epochs }}"}
    - name: pick
      dependsOn: [train]
      uses: best-model
      with: {metric: accuracy}
      inputs: {models: "{{ ti.xcom_pull('train') }}"}
    - name: report
      dependsOn: [pick]
      python:
        file: model.py
        function: report
        kwargs: {models: "{{ ti.xcom_pull('train') }}", best: "{{ ti.xcom_pull('pick') }}"}
    - name: approve
      dependsOn: [report]
      wait:
        approval: {message: "Deploy the model with an accuracy of {{ ti.xcom_pull('pick').accuracy }}?"}
    - name: deploy
      dependsOn: [approve]
      serviceAccountName: job-runner
      resource:
        action: apply
        manifest:
          apiVersion: v1
          kind: ConfigMap
          metadata: {name: live-model}
          data:
            weights: "{{ ti.xcom_pull('pick').weights | join(',') }}"
            digest: "{{ ti.xcom_pull('pick', key='best.json').digest }}"
