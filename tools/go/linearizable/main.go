// Reads a history of one register from standard input, as JSON, and exits with 1 unless it is linearizable.
package main

import (
	"encoding/json"
	"fmt"
	"math"
	"os"
	"time"

	"github.com/anishathalye/porcupine"
)

// An operation with no Ended got no answer, and may take effect at any later time. An empty value is no key.
type operation struct {
	Kind     string // "read", "write" or "swap"
	Expected string // what a swap compares with
	Value    string // what a write or a swap stores
	Found    string // what a read or a swap found
	Began    int64
	Ended    int64
}

func step(state, input, _ any) (bool, any) {
	op, present := input.(operation), state.(string)
	fits := op.Kind == "write" || op.Ended == 0 || op.Found == present
	if op.Kind == "write" || op.Kind == "swap" && op.Expected == present {
		return fits, op.Value
	}
	return fits, present
}

func main() {
	var operations []operation
	if err := json.NewDecoder(os.Stdin).Decode(&operations); err != nil {
		panic(err)
	}
	var history []porcupine.Operation
	for _, op := range operations {
		ended := op.Ended
		if ended == 0 {
			ended = math.MaxInt64
		}
		history = append(history, porcupine.Operation{Input: op, Call: op.Began, Return: ended})
	}
	result := porcupine.CheckOperationsTimeout(porcupine.Model{Init: func() any { return "" }, Step: step}, history, time.Minute)
	fmt.Print(result)
	if result != porcupine.Ok {
		os.Exit(1)
	}
}
