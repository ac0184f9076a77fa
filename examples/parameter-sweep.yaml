# Trains one model per learning rate, picks the best, and deploys it once someone approves.
# Try it with: dagwright run examples/parameter-sweep.yaml
apiVersion: dagwright.dev/v1alpha1
kind: Dag
metadata: {name: parameter-sweep}
spec:
  tasks:
    - name: rates
      returns: json
      script: echo '[0.001, 0.1, 1.05]' >"$DAG_RETURN"

    - name: train
      dependsOn: [rates]
      expand: {rate: "{{ ti.xcom_pull('rates') }}"}
      maxParallel: 2
      python:
        source: |
          def main(rate):
              weight = 0.0
              for _ in range(50):  # Gradient descent on (weight - 3) squared.
                  weight -= rate * 2 * (weight - 3)
              return {"rate": rate, "loss": (weight - 3) ** 2}

    - name: best
      dependsOn: [train]
      python:
        source: |
          def main(ti):
              return min(ti.xcom_pull("train"), key=lambda model: model["loss"])

    - name: sign-off
      dependsOn: [best]
      wait:
        approval:
          message: Deploy the model with rate {{ ti.xcom_pull('best').rate }}?
          onReject: skip

    - name: deploy
      dependsOn: [sign-off]
      script: echo "deployed rate {{ ti.xcom_pull('best').rate }}" | tee "$DAG_RETURN"
