# Try it with: dagwright run examples/hello.yaml -p name=you
apiVersion: dagwright.dev/v1alpha1
kind: Dag
metadata: {name: hello}
spec:
  params:
    name: {default: world}
  tasks:
    - name: greet
      script: echo "Hello, {{ params.name }}" | tee "$DAG_RETURN"
    - name: count
      dependsOn: [greet]
      python:
        kwargs: {text: "{{ ti.xcom_pull('greet') }}"}
        source: |
          def main(text):
              return {"letters": sum(character.isalpha() for character in text)}
    - name: report
      dependsOn: [count]
      script: echo "The greeting of $DAG_DS had {{ ti.xcom_pull('count').letters }} letters"
